// The loads of a stencil along the unit-stride axis. Most of a packet's elements lie in an aligned one, which the
// neighbours load too.
#pragma once

#include <map>

#include "ir/schedule.h"

namespace ingot::codegen {

// Masks that fail only so near the ends of an axis are those of a boundary.
constexpr int widest_rim = 8;
bool holds_but_for_rim(const Size& guard, const Size& axis);

struct Shift {
  Size offset, guard;  // of the aligned packet
  int distance;        // the load's point p is that packet's p + distance
};
using Shifts = std::map<int, Shift>;  // by op

// Of an addressed program whose last axis is a multiple of `width`. They need aligned buffers and, if masks go along
// that axis, more of it than its rims.
Shifts shifts_of(const TileProgram& program, std::span<const Buffer> buffers, int width);

}  // namespace ingot::codegen
