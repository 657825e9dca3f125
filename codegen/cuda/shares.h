// The body of a kernel with totals. Its blocks take turns at the chunks of the grid, and a thread has the same columns
// in each.
#pragma once

#include "codegen/cuda/chunks.h"

namespace ingot::codegen::cuda {

// Makes the passes over the rows of one chunk, which are on chip.
using RowWork = std::function<void(Registers& per_row, Registers& row)>;

void write_share(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks,
                 Expr share, const RowWork& work);

}  // namespace ingot::codegen::cuda
