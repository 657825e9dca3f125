// Whether a task's axes can be made to agree with those of a group, and how.
#pragma once

#include <algorithm>
#include <map>

#include "passes/fuse/groups.h"

namespace ingot {

// A task's axes as those of a group.
struct AxisMap {
  Index from, to;

  bool has(const Size& axis) const { return std::ranges::count(from, axis) > 0; }
  bool takes(const Size& axis) const { return std::ranges::count(to, axis) > 0; }
  Index operator()(Index index) const {
    for (Size& position : index) position = substitute(position, from, to);
    return index;
  }
};

// A group that can still grow.
struct Candidate : Group {
  bool is_closed = false;
  bool is_awaited = false;  // by another group
  OpCount ops;
  int reductions = 0;
  bool has_only_pairs = false;  // it has reductions, and all are over pairs
  std::set<int> dependencies;
  std::map<Value, Index> touched;  // where it computes or first reads each anchor
  std::map<Value, int> phases;     // of its own anchors, as TileOp::phase

  bool has_row() const { return std::ranges::count(axes, TileAxis::Role::Row, &TileAxis::role) > 0; }
  bool searches() const { return std::ranges::any_of(members, &Task::is_search, &Member::task); }
};

size_t count_unrolled(const std::vector<TileAxis>& axes);
bool has_all_axes(const Read& read, const Trace& trace);

// Pairs the axes that index one anchor alike, then the rest by their extents. A reduction may bring new axes.
std::optional<AxisMap> match_axes(const Trace& trace, const Candidate& group, const Read* shared);
// The group's axes once the task has joined, if every member then spans the grid, with or without the row.
std::optional<std::vector<TileAxis>> joint_axes(const Trace& trace, const Candidate& group, const AxisMap& map);
// The same map, but backwards along each axis along which this read of the group's own results goes backwards.
AxisMap mirrored_for(const Read& read, const Candidate& group, AxisMap map);
// Two maps that have nothing in common begin a kernel each. Where a task that joins one is the first to need the other,
// and just at its own points, this gives the other's axes as the group's.
std::optional<AxisMap> axes_to_absorb(const Candidate& other, const Candidate& group, const Trace& trace,
                                      const AxisMap& map);

}  // namespace ingot
