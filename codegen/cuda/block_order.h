// Which part of a kernel's work a block takes. Blocks start in the order of their numbers, so those that need the same
// memory had better be neighbours.
#pragma once

#include "codegen/cuda/splits.h"

namespace ingot::codegen::cuda {

// A block that is left with nothing returns from the kernel.
Block place_of_block(Expr number, const TileProgram& program, const KernelLayout& layout, KernelParameters& parameters);

}  // namespace ingot::codegen::cuda
