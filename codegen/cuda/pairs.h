// Kernels that combine each member of one set with each of another, or with each of its neighbours. They are bound by
// instructions, not by memory.
#pragma once

#include "ir/tile.h"

namespace ingot::codegen::cuda {

// For an addressed program: whether neighbouring points of the grid read the same row, as in a sum of forces.
bool is_all_pairs(const TileProgram& program);
// Whether each point of the grid reduces a window that begins one element after its neighbour's, as in a filter.
bool has_sliding_rows(const TileProgram& program);
// In both, lanes had better follow the grid: a load of what all points share then serves a whole warp. Windows that
// are used twice are the exception, unless they are in pieces.
void order_axes(TileProgram& program, bool is_in_pieces);

// Whether the pairs make the grid and each has a row, as in a table of distances.
bool is_table_of_pairs(const TileProgram& program);

}  // namespace ingot::codegen::cuda
