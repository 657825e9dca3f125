// A map's stores that are the strands of a dense tensor. Made directly, each instruction would write a little of many
// cache lines, so the block first puts them in order in shared memory.
#pragma once

#include "codegen/cuda/chunks.h"

namespace ingot::codegen::cuda {

// For a layout that has its grid. None, if the program has no such stores.
int64_t shared_bytes_for_strands(const TileProgram& program, std::span<const Buffer> buffers,
                                 const KernelLayout& layout);

// Makes all of the map's stores, at the points of the chunk that begins at `start`.
void store_with_strands(const Registers::Setting& setting, const KernelLayout& layout, const Lanes& lanes,
                        Registers& points, Expr start);

}  // namespace ingot::codegen::cuda
