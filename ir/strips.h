// Tile programs whose points are computed several at a time.
#pragma once

#include "ir/tile.h"

namespace ingot {

bool can_have_strips(const TileProgram& program);
// The loads of an element that another loads at one of the next points along this axis.
int64_t count_shifted_loads(const TileProgram& program, const Size& axis);

bool has_strips(const TileProgram& program);
// The same work, with a point for each strip. The program has no tiles, searches or scatters, and with strips along its
// row no ArgReduce.
TileProgram with_strips_unrolled(const TileProgram& program);
// A larger one takes too long to compile.
constexpr size_t most_unrolled_ops = 800;

}  // namespace ingot
