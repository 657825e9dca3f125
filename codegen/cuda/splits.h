// How the blocks that share a row hand each other their totals.
#pragma once

#include "codegen/cuda/lanes.h"

namespace ingot::codegen::cuda {

// One reducer's totals, for each of a thread's rows.
struct Tally {
  Reducer reducer;
  Accumulators totals;
};

// Scratch memory with a place for each tally of each block. It lasts from one round of a kernel to the next.
class Exchange {
 public:
  struct Block {
    Expr grid_chunk, split;
  };

  Exchange(KernelParameters& parameters, const KernelLayout& layout, Lanes& lanes, Block block,
           std::span<const Tally> tallies);

  // Leaves the tallies in the place of a split, or takes them from there.
  void post(Expr split) const;
  void take(Expr split) const;
  // Makes the tallies the combination of what the first `count` splits posted, in a fixed order.
  void gather(Expr count) const;
  // The last block to post gathers all, and is the only one to go on.
  void join() const;

 private:
  Expr index(const Size& size) const { return parameters_.size(size); }
  Expr place(Expr split, size_t row) const;
  void leave_unless_last() const;

  KernelParameters& parameters_;
  Builder& builder_;
  const KernelLayout& layout_;
  Lanes& lanes_;
  Block block_;
  std::span<const Tally> tallies_;
  std::vector<StateArray> posted_;  // by tally
};

}  // namespace ingot::codegen::cuda
