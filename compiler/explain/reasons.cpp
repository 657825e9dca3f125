// Why each step is a step of its own. The passes that decide give their own reasons; the rest follows from the
// schedule.
#include <algorithm>

#include "compiler/explain/account.h"
#include "ir/print/words.h"
#include "ir/region.h"
#include "passes/fuse/calls.h"
#include "passes/fuse/capacity.h"

namespace ingot::explaining {
namespace {

using printing::numbered;
using Kind = Remark::Kind;
using Storage = Buffer::Storage;

class Reasoner {
 public:
  explicit Reasoner(Account& account) : account_(account) {
    std::map<const Buffer*, int> writers;
    for (const Item& item : account.items) {
      for (const int read : item.step->reads()) {
        const auto writer = writers.find(&item.buffer(read));
        if (writer == writers.end()) continue;
        sources_[item.number].insert(writer->second);
        readers_[writer->second].insert(item.number);
      }
      for (const int write : item.step->writes()) writers[&item.buffer(write)] = item.number;
    }
  }

  void add_remarks(Item& item) {
    if (const auto* transfer = item.as<TransferStep>()) {
      item.step->place == Place::Device ? upload(item, item.buffer(transfer->from))
                                        : download(item, item.buffer(transfer->to));
      warn_if_repeated(item, item.buffer(transfer->from));
    }
    if (const auto* call = item.as<CallStep>()) item.remark(Kind::Why, why_not_generated(call->call));
    if (const auto* product = item.as<ProductStep>()) item.remark(Kind::Why, why_multiplied(item, *product));
    if (item.as<KernelStep>() != nullptr) {
      if (item.step->place == Place::Host && account_.options.codegen.target == Target::Cuda)
        item.remark(Kind::Why, "it runs on the CPU, because its data is on the host and no step on the GPU needs it");
      if (std::string reason = why_apart(item); !reason.empty()) item.remark(Kind::Why, std::move(reason));
    }
  }

 private:
  const Item& at(int number) const { return account_.items[number - 1]; }

  std::string host_fix(const std::string& otherwise) const {
    return account_.options.frontend.host_io ? "leave out --io host" : otherwise;
  }

  void upload(Item& item, const Buffer& from) {
    const std::set<int>& users = readers_[item.number];
    const std::string need =
        users.empty() ? "is to end up on the GPU"
                      : text("{} need{} it on the GPU", numbered("step", users), users.size() == 1 ? "s" : "");
    const bool is_given = from.storage == Storage::Parameter;
    item.remark(Kind::Why,
                text("{} is {}, and {}", from.name, is_given ? "a host parameter" : "made on the host", need));
    if (is_given && !users.empty())
      item.remark(Kind::Fix, host_fix(text("declare {} without host[...], and pass it in device memory", from.name)));
  }

  void download(Item& item, const Buffer& to) {
    const std::set<int>& users = readers_[item.number];
    if (to.storage == Storage::Result) {
      item.remark(Kind::Why, text("{} is a host result", to.name));
      item.remark(Kind::Fix, host_fix("return it without host(), and fetch it when it is needed"));
    } else if (to.storage == Storage::Parameter) {
      item.remark(Kind::Why, text("{} is a host parameter, and its new value is made on the GPU", to.name));
      item.remark(Kind::Fix, host_fix(text("declare {} without host[...], and pass it in device memory", to.name)));
    } else {
      item.remark(Kind::Why,
                  text("{} on the CPU", users.empty() ? "it is wanted" : numbered("step", users) + " will use it"));
      item.remark(Kind::Fix, host_fix("without host() around it, that work would stay on the GPU"));
    }
  }

  void warn_if_repeated(const Item& item, const Buffer& from) {
    const Item* loop = item.parent;
    while (loop != nullptr && loop->as<RegionStep>()->region->is_branch) loop = loop->parent;
    if (loop == nullptr) return;
    const std::string name = from.storage == Storage::Parameter ? from.name : item.step->nodes.at(0)[0]->name;
    account_.warnings.push_back(
        render_warning(item.lines[0],
                       text("{} is copied {} the host on every trip of the loop at {}",
                            name.empty() ? to_string(Type{from.dtype, from.shape}) : name,
                            item.step->place == Place::Host ? "to" : "from", account_.spell_lines(loop->lines)),
                       "leave host() out of the loop, so that no trip waits for the GPU"));
  }

  std::string why_multiplied(const Item& item, const ProductStep& product) const {
    if (!item.step->reason.empty()) return item.step->reason;
    if (item.step->place == Place::Host) return "on the CPU, every product of float matrices goes to a BLAS";
    if (!account_.options.optimize) return "-O0 leaves every product of float matrices to a library";
    const Shape& left = product.left.shape;
    const Shape sizes{left[left.size() - 2], left.back(), product.right.shape.back()};
    const std::vector<std::string> names = printing::variables_in(sizes);
    if (names.empty())
      return text("a product of {0} x {1} and {1} x {2} is quicker in a library", sizes[0], sizes[1], sizes[2]);
    return text("{} {} symbolic, and only small matrices of constant size are multiplied in generated code",
                printing::listed(names), names.size() == 1 ? "is" : "are");
  }

  std::string noun_for(int number) const { return text("step {} ({})", number, at(number).noun()); }
  bool is_kernel(int number) const { return at(number).as<KernelStep>() != nullptr; }
  const TileProgram& program_of(int number) const { return at(number).as<KernelStep>()->program; }

  // Empty for a kernel that has no other step to be fused with.
  std::string why_apart(const Item& item) {
    const std::set<int>& sources = sources_[item.number];
    std::set<int> kernels = sources;
    std::erase_if(kernels, [&](int number) { return !is_kernel(number); });
    const std::string& reason = item.step->reason;
    if (item.schedule().is_final_copy(*item.step) && !copies_from_twin(*item.step, item.schedule()))
      return text("{} cannot be updated in place, so its new value is made elsewhere",
                  item.buffer(item.step->writes()[0]).name);
    if (!reason.empty())
      return kernels.empty() || item.step->nodes.empty()
                 ? reason
                 : text("not fused with {}: {}", numbered("step", kernels), reason);
    if (!sources.empty()) {
      const int last = *sources.rbegin();
      if (!is_kernel(last)) return text("it needs the result of {}", noun_for(last));
      return text("it needs the result of step {}{}", last, difference(item.number, last));
    }
    for (const int reader : readers_[item.number]) {
      if (at(reader).as<RegionStep>() != nullptr && at(reader).step->writes(item.step->writes()[0]))
        return text("{} starts from this, and overwrites it", noun_for(reader));
      if (!is_kernel(reader)) return text("{} needs this in memory", noun_for(reader));
    }
    return why_independent(item);
  }

  std::string why_independent(const Item& item) const {
    constexpr int most_looked_at = 50;
    const std::vector<int> reads = item.step->reads();
    bool follows_kernel = false;
    for (int number = item.number - 1; number > std::max(0, item.number - most_looked_at); --number) {
      if (!is_kernel(number) || at(number).owner != item.owner) continue;
      follows_kernel = true;
      const std::vector<int> theirs = at(number).step->reads();
      if (const auto shared = std::ranges::find_first_of(reads, theirs); shared != reads.end())
        return text("it shares only the input {} with step {}{}", item.buffer(*shared).name, number,
                    difference(item.number, number));
    }
    return follows_kernel ? "it has no data in common with the kernels before it" : "";
  }

  // As a clause that follows the mention of `other`.
  std::string difference(int own, int other) const {
    const TileProgram& a = program_of(own);
    const TileProgram& b = program_of(other);
    if (!account_.options.optimize) return ", and -O0 turns fusion off";
    if (a.has_tiles() != b.has_tiles()) return ", and only one of the two keeps whole signals or matrices on chip";
    const auto same = [&](TileAxis::Role role) { return a.extent(role) == b.extent(role); };
    return same(TileAxis::Role::Grid) && same(TileAxis::Role::Row) ? "" : ", which runs over other axes";
  }

  Account& account_;
  std::map<int, std::set<int>> sources_, readers_;  // by step: those whose results it reads, and those that read its
};

}  // namespace

void give_reasons(Account& account) {
  Reasoner reasoner(account);
  for (Item& item : account.items) reasoner.add_remarks(item);
}

std::string why_not_generated(Value call) {
  using Why = Obstacle::Kind;
  const auto [why, size] = obstacle_of(call);
  const Routine routine = call.attributes().routine;
  const bool is_fourier = routine <= Routine::Irfft;
  switch (why) {
    case Why::HostTransform: return "on the CPU, every transform goes to a library";
    case Why::HostMisfit:
      return text(
          "on the CPU, generated code takes matrices and right-hand sides from 1 x 1 to {0} x {0}, of up to {1} KB",
          capacity::largest_packed_order, capacity::largest_packed_matrix >> 10);
    case Why::FewOnHost:
      return text("on the CPU, generated code needs a batch of {} or more matrices", capacity::least_packed_batch);
    case Why::Unoptimised: return "-O0 leaves every transform and factorisation to a library";
    case Why::NoGenerator:
      if (routine == Routine::Argsort) return "a sort is the runtime's own code, which fuses with nothing";
      return "QR, eigenvalues and the SVD always go to a library";
    case Why::Symbolic: {
      const std::vector<std::string> names = printing::variables_in(size);
      return text("{} {} symbolic, and generated code needs {} at compile time", printing::listed(names),
                  names.size() == 1 ? "is" : "are", is_fourier ? "a transform's length" : "a matrix's size");
    }
    case Why::LargeFactor:
      return text("{} has a prime factor above 7, and generated transforms have the radices 2, 3, 5 and 7", size);
    case Why::NotSquare: return "generated code factors only square matrices";
    case Why::Misfit:
      if (is_fourier) return text("a transform of {} points along this axis does not fit on chip", size);
      return text("generated code takes matrices from 1 x 1 to {0} x {0}, but these are {1} x {1}",
                  capacity::largest_order, size);
    case Why::LongColumns:
      return text("with nothing to fuse with, and down columns of {} points, the library is quicker", size);
    case Why::ManySides:
      return text("for matrices of over {} KB with {} right-hand sides, the library is quicker",
                  capacity::light_matrix >> 10, size);
  }
  bug("an obstacle is of no known kind");
}

}  // namespace ingot::explaining
