// Shared memory in which a long scan keeps its chunk while it waits for earlier blocks. Each thread's run lies in one
// piece, so in every deal its points are a known distance apart, and their places take no registers.
#pragma once

#include "codegen/cuda/chunks.h"

namespace ingot::codegen::cuda {

class Runs {
 public:
  Runs(KernelParameters& parameters, const KernelLayout& layout, const Chunks& chunks, const State& like);

  // At each of the thread's points.
  void write(Deal deal, const std::vector<State>& states) const;
  std::vector<State> read(Deal deal) const;

 private:
  Expr slot_of(int point, Deal deal) const;

  KernelParameters& parameters_;
  const KernelLayout& layout_;
  const Chunks& chunks_;
  DType dtype_;  // of a part
  int slots_in_a_run_ = layout_.row.packets + (layout_.scans_lines() ? 0 : 1);
  Size slots_in_a_row_;
  std::vector<Expr> arrays_;  // by part
};

}  // namespace ingot::codegen::cuda
