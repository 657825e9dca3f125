// How many blocks a kernel has, and how many of them share a row.
#pragma once

#include "codegen/cuda/layout.h"

namespace ingot::codegen::cuda {

// A launch more pays only where a block to a row would leave most of the GPU idle for long.
constexpr int fewest_split_chunks = 8;

// 1 if a block for each of so many chunks of the grid would not fill the GPU.
Size has_few_rows(const Size& grid_chunks);

// For a layout that has its chunks. Fills in its streams and splits, and the variant's blocks and rounds.
void choose_blocks(const TileProgram& program, KernelLayout& layout, Variant& variant);

// Gives 1 for the calls at which two legs are quicker, and restricts the variant to the others. It then splits no row.
Size give_way_to_legs(KernelLayout& layout, Variant& variant);

}  // namespace ingot::codegen::cuda
