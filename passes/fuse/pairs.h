// Work on all pairs of the members of two sets. It is bound by arithmetic, and what it reads is small beside it.
#pragma once

#include "passes/fuse/cost.h"
#include "passes/fuse/trace.h"

namespace ingot {

constexpr double many_members = 64;

// Whether all that the terms are computed from is small beside them.
bool has_small_sources(Value terms, const CostModel& cost);

// The same for the terms of a task that reduces.
bool sums_over_pairs(const Trace& trace);

// Whether a thread can take all of the axis, as the coordinates of a member.
bool is_of_components(const TileAxis& axis);
// The longer of two lists that differ by an axis of components, as a force's and an energy's do. A thread must then
// take all components, since some results are the same for each.
std::optional<std::vector<TileAxis>> with_components(std::vector<TileAxis> more, std::vector<TileAxis> fewer);

}  // namespace ingot
