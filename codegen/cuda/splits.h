// How the blocks that share a row hand each other their totals.
#pragma once

#include "codegen/cuda/tallies.h"

namespace ingot::codegen::cuda {

struct Block {
  Expr grid_chunk, split;
};

// The most splits for which there are counters.
Size most_joined_splits(const KernelLayout& layout);

// The rows of a chunk of the grid, counted for each block. None where rows are not split.
Size rows_of_all_splits(const KernelLayout& layout);

// Scratch memory with a place for each tally of each block. It lasts from one round of a kernel to the next.
class Exchange {
 public:
  Exchange(KernelParameters& parameters, const KernelLayout& layout, Lanes& lanes, Block block, const Tallies& tallies);

  // Leaves the tallies in the place of a split, or takes them from there.
  void post(Expr split) const;
  void take(Expr split) const;
  // Reduces the tallies over the lanes, and then over the splits in a fixed order. Only the last block to post goes on.
  // `before_posting` has the block's own totals.
  void join(const Builder::Body& before_posting) const;
  // The steps of that, for few splits.
  void leave_unless_last(Expr counter, Expr members) const;
  void gather_all() const;

 private:
  Expr index(const Size& size) const { return parameters_.size(size); }
  Expr place(Expr split, size_t row) const;
  void gather(Expr first, Expr count, Expr spacing) const;

  KernelParameters& parameters_;
  Builder& builder_;
  const KernelLayout& layout_;
  Lanes& lanes_;
  Block block_;
  const Tallies& tallies_;
  std::vector<StateArray> posted_;  // by tally
};

}  // namespace ingot::codegen::cuda
