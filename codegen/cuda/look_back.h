// How the blocks that share a row of a scan each learn the total of all before them, in one launch and a fixed order.
//
// A block has one chunk. Its split, in digits to the base of the row's lanes, rounded up, names its place in a tree: it
// hands over the total of the largest subtree that ends with it. What comes before it is then one subtree for each unit
// of each digit, and each lane waits for one subtree of a size, or for two where lines are fewer than the base. Blocks
// draw their numbers as they start, so they wait only for those that already run.
#pragma once

#include "codegen/cuda/splits.h"

namespace ingot::codegen::cuda {

class LookBack {
 public:
  LookBack(KernelParameters& parameters, const KernelLayout& layout, Lanes& lanes, const Reducer& reducer);

  // Gives the block its number. Where rows are split, a round before the real one only clears the scratch memory.
  Expr begin() const;
  // Given the total of the block's own chunk.
  State total_before(Block block, const State& own) const;

 private:
  Expr index(const Size& size, const std::string& name = {}) const { return parameters_.size(size, name); }
  Expr place(Block block, size_t part) const;
  void clear(Expr block) const;

  KernelParameters& parameters_;
  Builder& builder_;
  const KernelLayout& layout_;
  Lanes& lanes_;
  Reducer reducer_;
  int parts_;  // of a state
  Size all_words_;
  Expr handed_over_;
};

}  // namespace ingot::codegen::cuda
