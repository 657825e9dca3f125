// The steps of an entry in one list, with what there is to say about each.
#pragma once

#include <set>

#include "compiler/explain/explain.h"

namespace ingot::explaining {

struct Remark {
  enum class Kind : uint8_t { Does, Over, Data, Or, Cast, Why, Waits, Fix };
  Kind kind;
  std::string words;
};

struct Item {
  int number;  // from 1
  const Step* step;
  const Program* owner;  // the entry, or the body of the region `parent`
  const Item* parent;
  std::vector<Location> lines;  // one for each source line that went into it
  std::vector<Remark> remarks;
  Traffic traffic;
  bool takes_shortcut = false;  // at the given sizes

  template <class Work>
  const Work* as() const {
    return std::get_if<Work>(&step->work);
  }
  const Schedule& schedule() const { return owner->schedule.value(); }
  const Buffer& buffer(int position) const { return schedule().buffers[position]; }
  void remark(Remark::Kind kind, std::string words) { remarks.push_back({kind, std::move(words)}); }
  bool has(Remark::Kind kind) const;
  // "kernel", "library call", "upload"
  std::string noun() const;
};

struct Account {
  Account(const Function& entry, const CompileOptions& options);
  Account(const Account&) = delete;

  // "lines 3 and 4", "line 9 and line 2 of layers.ingot"
  std::string spell_lines(std::span<const Location> lines) const;

  const Function& written;  // as it was elaborated
  const CompileOptions& options;
  Program program;
  std::deque<Item> items;  // in the order of the call; a region comes before its steps

  std::optional<int64_t> device_workspace, host_workspace;
  Traffic traffic;
  std::set<std::string> missing_sizes;  // of the signature, that would tell more
  std::string advice;                   // for the entry as a whole
  std::vector<std::string> warnings;
};

// Visits a function and the bodies of its regions.
void for_each_body(const Function& function, const std::function<void(const Function&)>& visit);
// Whether --bind can fix a size of this name.
bool is_bindable(const Function& entry, const std::string& name);
std::string render_warning(const Location& at, const std::string& message, const std::string& hint);

// Each of these adds to the account. explain.cpp gives their order.
void count_bytes(Account& account, const KnownSizes& sizes);
void describe_work(Account& account);
void account_for_casts(Account& account);
void give_reasons(Account& account);
void find_waits(Account& account);
void try_bindings(Account& account, const KnownSizes& sizes);
void warn_of_widening(Account& account);

std::string write_page(const Account& account, const KnownSizes& sizes, const Palette& palette);

// Of a Call, in words: what stood in the way when that was decided.
std::string why_not_generated(Value call);

}  // namespace ingot::explaining
