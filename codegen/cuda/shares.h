// The body of a kernel with totals. Its blocks take turns at the chunks of the grid, and a thread has the same columns
// in each.
#pragma once

#include "codegen/cuda/chunks.h"

namespace ingot::codegen::cuda {

// What a thread has added up of one total, for each of its points.
struct Total {
  TileStore store;
  Reducer reducer;
  Accumulators columns;

  void add(const Registers& points) const;
};
std::vector<Total> totals_of(const Registers::Setting& setting, int points);

// The shares take turns at the chunks of the grid.
void for_each_chunk_of(Expr share, const Registers::Setting& setting, const KernelLayout& layout,
                       const std::function<void(Expr grid_chunk)>& visit);

// Makes the passes over the rows of one chunk, which are on chip.
using RowWork = std::function<void(Registers& per_row, Registers& row)>;

void write_share(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks,
                 Expr share, const RowWork& work);

}  // namespace ingot::codegen::cuda
