// Programs whose accesses have their unit strides along two different axes. Lanes follow one, which is of the grid.
// The other is of the row, and accesses along it go *across*, through shared memory.
#pragma once

#include "ir/tile.h"

namespace ingot::codegen::cuda {

// An addressed program with its axes arranged for that. A map gets a row. Nothing, if all accesses agree.
std::optional<TileProgram> arranged_for_crossing(TileProgram program);
// A map that is so arranged, with a row that also has the axis along which its accesses across go on. Nothing, if they
// do not.
std::optional<TileProgram> with_longer_row(TileProgram map);

// In a program that is so arranged.
std::vector<int> loads_across(const TileProgram& program);
bool goes_across(const TileProgram& program, const TileStore& store);

}  // namespace ingot::codegen::cuda
