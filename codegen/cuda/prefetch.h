// Asks the cache for rows that will soon be on chip, so that memory is busy while blocks compute.
#pragma once

#include "codegen/cuda/lanes.h"

namespace ingot::codegen::cuda {

// For the chunk of the grid that comes `layout.prefetched_chunk` after this one, if there is any. Only tensors in which
// that is one stretch are asked for.
void prefetch_after(Expr grid_chunk, const Registers::Setting& setting, const KernelLayout& layout, const Lanes& lanes);

}  // namespace ingot::codegen::cuda
