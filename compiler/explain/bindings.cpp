// Advice to use --bind. It is found by compiling with the binding, so what it promises is what happens.
#include <algorithm>
#include <array>

#include "compiler/explain/account.h"
#include "ir/print/words.h"
#include "ir/region.h"
#include "passes/fuse/calls.h"

namespace ingot::explaining {
namespace {

// To try for a size that was not given.
constexpr std::array<int64_t, 3> likely_lengths{1024, 256, 64}, likely_orders{8, 4, 2};

bool is_same_spot(const Location& a, const Location& b) {
  return a && b && a.source->path == b.source->path && a.line == b.line && a.column == b.column;
}

int64_t launches(const Account& account) {
  return std::ranges::count_if(account.items, [](const Item& item) { return item.as<RegionStep>() == nullptr; });
}

std::string spell_flags(const KnownSizes& bindings) {
  return join(bindings, [](const auto& one) { return text("--bind {}={}", one.first, one.second); }, " ");
}

// The entry as it compiles with more bindings.
struct Trial {
  Trial(const Function& original, CompileOptions with)
      : options(std::move(with)),
        module(elaborate(original.location.source, options.frontend)),
        account(*std::ranges::find(module.entries, original.name, &Function::name), options) {}

  CompileOptions options;
  Module module;
  Account account;
};

class Adviser {
 public:
  Adviser(Account& account, const KnownSizes& sizes) : account_(account), sizes_(sizes) {}

  void advise_on_call(Item& item, Value call) {
    const auto [obstacle, size] = obstacle_of(call);
    const std::vector<std::string> names = printing::variables_in(size);
    const auto can_bind = [&](const std::string& name) { return is_bindable(account_.written, name); };
    if (obstacle != Obstacle::Kind::Symbolic || !std::ranges::all_of(names, can_bind)) return;
    const bool is_guess = !std::ranges::all_of(names, [&](const std::string& name) { return sizes_.contains(name); });
    for (const int64_t guess : works_in_place(call.attributes().routine) ? likely_orders : likely_lengths) {
      KnownSizes bindings;
      for (const std::string& name : names) bindings[name] = sizes_.contains(name) ? sizes_.at(name) : guess;
      const Account* bound = compile(bindings);
      if (bound == nullptr) continue;
      if (const Value still = same_call(*bound, call)) {
        if (is_guess) continue;
        return item.remark(Remark::Kind::Why,
                           text("{} would not help: {}", spell_flags(bindings), why_not_generated(still)));
      }
      const std::string gain = text("{} would {}", spell_flags(bindings), effect(*bound, call->location));
      const auto [said, is_new] = advised_.emplace(gain, item.number);
      return item.remark(Remark::Kind::Fix, !is_new    ? text("as for step {}", said->second)
                                            : is_guess ? "for example, " + gain
                                                       : gain);
    }
  }

  // The fewest of the given sizes that save as many steps as all of them.
  void advise_on_entry() {
    KnownSizes bindings = sizes_;
    // A loop of constant length may be unrolled, which is no saving of steps.
    for (const Item& item : account_.items)
      if (const auto* nested = item.as<RegionStep>())
        for (const std::string& name : printing::variables_in(nested->region->trips.value_or(0))) bindings.erase(name);
    const auto launches_with = [&](const KnownSizes& some) {
      const Account* bound = some.empty() ? nullptr : compile(some);
      return launches(bound != nullptr ? *bound : account_);
    };
    const int64_t fewest = launches_with(bindings);
    if (fewest >= launches(account_)) return;
    for (const auto& [name, value] : KnownSizes(bindings)) {
      bindings.erase(name);
      if (launches_with(bindings) > fewest) bindings[name] = value;
    }
    const std::string flags = spell_flags(bindings) + " would";
    if (std::ranges::none_of(advised_, [&](const auto& one) { return one.first.starts_with(flags); }))
      account_.advice = text("{} leave {}.", flags, saving(*compile(bindings)));
  }

 private:
  // Null if the program refuses these sizes.
  const Account* compile(const KnownSizes& bindings) {
    const auto [found, is_new] = trials_.try_emplace(bindings);
    if (is_new) {
      CompileOptions options = account_.options;
      // The user's own bindings may belong to other entries.
      if (options.frontend.bindings.empty()) options.frontend.entry = account_.written.name;
      for (const auto& [name, value] : bindings) options.frontend.bindings[name] = Integer{value};
      try {
        found->second = std::make_unique<Trial>(account_.written, std::move(options));
      } catch (const Error&) {
        return nullptr;
      }
    }
    return found->second ? &found->second->account : nullptr;
  }

  static Value same_call(const Account& bound, Value call) {
    for (const Item& item : bound.items)
      if (const auto* other = item.as<CallStep>(); other != nullptr &&
                                                   is_same_spot(other->call->location, call->location) &&
                                                   other->call.attributes().routine == call.attributes().routine)
        return other->call;
    return {};
  }

  std::string saving(const Account& bound) const {
    return text("{} in place of {}", printing::counted(launches(bound), "step"), launches(account_));
  }

  // On the routine at this spot.
  std::string effect(const Account& bound, const Location& at) const {
    const auto is_it = [&](Value node) {
      return kind(node.op()) == OpKind::Routine && is_same_spot(node->location, at);
    };
    std::vector<Location> lines;
    int kernels = 0;
    for (const Item& item : bound.items) {
      if (std::ranges::none_of(item.step->nodes, is_it)) continue;
      lines.insert(lines.end(), item.lines.begin(), item.lines.end());
      ++kernels;
    }
    const std::string change = kernels == 0 ? "do without this call"
                                            : text("fuse {} into {}", account_.spell_lines(lines),
                                                   kernels == 1 ? "one kernel" : text("{} kernels", kernels));
    return launches(bound) == launches(account_) ? change : text("{}: {}", change, saving(bound));
  }

  Account& account_;
  const KnownSizes& sizes_;
  std::map<KnownSizes, std::unique_ptr<Trial>> trials_;
  std::map<std::string, int> advised_;  // what has been said, and at which step
};

}  // namespace

void try_bindings(Account& account, const KnownSizes& sizes) {
  Adviser adviser(account, sizes);
  for (Item& item : account.items)
    if (const auto* call = item.as<CallStep>()) adviser.advise_on_call(item, call->call);
  adviser.advise_on_entry();
}

}  // namespace ingot::explaining
