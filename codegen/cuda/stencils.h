// The strips of a large stencil. Its neighbouring rows would otherwise come from the second-level cache once for each
// row that needs them. A small one is better off with more threads.
#pragma once

#include "codegen/cuda/tier.h"
#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

// The program with the strips that suit the tier, Vector or Scalar, and what a call then needs. Nothing, if it has no
// use for them or has those already.
std::optional<TileProgram> in_strips(TileProgram program, Tier tier, Requirements& requirements);

}  // namespace ingot::codegen::cuda
