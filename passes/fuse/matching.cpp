#include "passes/fuse/matching.h"

#include "passes/fuse/pairs.h"

namespace ingot {
namespace {

using Role = TileAxis::Role;

// Whether two axes that only have the same extent would make a reduction go across memory, as in a square matrix.
bool would_turn(const Trace& trace, const Candidate& group, const TileAxis& own, const TileAxis& theirs) {
  const auto is_large = [&](const Read& read) { return has_all_axes(read, trace); };
  return !trace.reduced.empty() && trace.axes.size() == group.axes.size() && own.index == trace.axes.back().index &&
         theirs.index != group.axes.back().index && std::ranges::any_of(trace.reads, is_large);
}

// Whether a task with one more axis than a map only stacks the map's results, or tests the indices that it reads.
bool adds_components(const Trace& trace, const Candidate& group) {
  const auto is_at_hand = [&](const Read& read) {
    return group.touched.contains(read.anchor) && (trace.task.is_assertion || !has_all_axes(read, trace));
  };
  return !group.has_row() && !group.axes.empty() && trace.reduced.empty() &&
         trace.axes.size() == group.axes.size() + 1 && std::ranges::all_of(trace.reads, is_at_hand);
}

}  // namespace

size_t count_unrolled(const std::vector<TileAxis>& axes) {
  size_t points = 1;
  for (const TileAxis& axis : axes) points *= axis.strip;
  return points;
}

bool has_all_axes(const Read& read, const Trace& trace) {
  return std::ranges::count_if(read.index, &Size::varies) >= std::ssize(trace.axes);
}

std::optional<AxisMap> match_axes(const Trace& trace, const Candidate& group, const Read* shared) {
  AxisMap map;
  const auto pair = [&](const TileAxis& own, const TileAxis& theirs) {
    if (map.has(own.index) || map.takes(theirs.index) || own.extent() != theirs.extent()) return;
    map.from.push_back(own.index);
    map.to.push_back(theirs.index);
  };
  const Index their_index = shared != nullptr ? group.touched.at(shared->anchor) : Index();
  // Both axes of all pairs index the same tensors.
  const bool are_pairs = group.has_only_pairs && sums_over_pairs(trace);
  for (size_t dimension = 0; dimension < their_index.size() && !are_pairs; ++dimension) {
    const auto own = std::ranges::find(trace.axes, shared->index[dimension], &TileAxis::index);
    const auto theirs = std::ranges::find(group.axes, their_index[dimension], &TileAxis::index);
    if (own != trace.axes.end() && theirs != group.axes.end()) pair(*own, *theirs);
  }
  for (const TileAxis& own : trace.axes) {
    for (const bool in_any_role : {false, true})
      for (const TileAxis& theirs : group.axes)
        if ((in_any_role || theirs.role == own.role) && !would_turn(trace, group, own, theirs)) pair(own, theirs);
    if (own.role == Role::Row && !group.has_row()) pair(own, {Size::index(text("k{}", map.to.size()), own.extent())});
    if ((are_pairs || adds_components(trace, group)) && is_of_components(own))
      pair(own, {Size::index(text("c{}", map.to.size()), own.extent())});
    if (!map.has(own.index)) return std::nullopt;
  }
  return map;
}

std::optional<std::vector<TileAxis>> joint_axes(const Trace& trace, const Candidate& group, const AxisMap& map) {
  std::vector<TileAxis> own = trace.axes;
  for (TileAxis& axis : own) axis.index = map({axis.index})[0];
  const auto indices = [](const std::vector<TileAxis>& axes, std::optional<Role> role = {}) {
    std::set<Size> chosen;
    for (const TileAxis& axis : axes)
      if (!role || axis.role == role) chosen.insert(axis.index);
    return chosen;
  };
  // What is unrolled already, a task may lack.
  for (const TileAxis& axis : group.axes)
    if (axis.strip > 1 && !map.takes(axis.index)) own.push_back(axis);
  const bool spans_all = indices(own) == indices(group.axes);
  const bool shares_grid = indices(own, Role::Grid) == indices(group.axes, Role::Grid);
  if (trace.reduced.empty() && (spans_all || shares_grid)) return group.axes;
  if (trace.reduced.empty()) return adds_components(trace, group) ? with_components(own, group.axes) : std::nullopt;
  if (!group.has_row() && count_unrolled(group.axes) > 1) return std::nullopt;
  if (group.has_row() && spans_all && shares_grid) return group.axes;
  if (group.has_row())
    return group.has_only_pairs && sums_over_pairs(trace) ? with_components(own, group.axes) : std::nullopt;
  return spans_all || shares_grid ? std::optional(own) : std::nullopt;
}

AxisMap mirrored_for(const Read& read, const Candidate& group, AxisMap map) {
  const Index seen = map(read.index);
  const Index& made = group.touched.at(read.anchor);
  for (size_t axis = 0; axis < made.size(); ++axis)
    if (made[axis].is_index() && seen[axis] == TileAxis{made[axis]}.extent() - 1 - made[axis])
      std::ranges::replace(map.to, made[axis], seen[axis]);
  return map;
}

std::optional<AxisMap> axes_to_absorb(const Candidate& other, const Candidate& group, const Trace& trace,
                                      const AxisMap& map) {
  const auto is_plain_map = [&](const Candidate& one) {
    return !one.is_closed && !one.has_row() && count_unrolled(one.axes) == 1 && one.axes.size() == trace.axes.size();
  };
  if (other.is_awaited || !is_plain_map(other) || !is_plain_map(group)) return std::nullopt;
  std::optional<AxisMap> theirs;
  for (const Read& read : trace.reads) {
    if (!other.phases.contains(read.anchor)) continue;
    if (!theirs) theirs = match_axes(trace, other, &read);
    if (!theirs || read.is_indirect || (*theirs)(read.index) != other.touched.at(read.anchor)) return std::nullopt;
  }
  return AxisMap{theirs->to, map(theirs->from)};
}

}  // namespace ingot
