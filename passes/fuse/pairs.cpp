#include "passes/fuse/pairs.h"

#include <algorithm>
#include <set>

#include "passes/fuse/anchors.h"
#include "passes/fuse/strips.h"

namespace ingot {

bool has_small_sources(Value terms, const CostModel& cost) {
  constexpr size_t most_nodes = 200;  // keeps the search short in a long graph
  std::set<Value> seen;
  for (std::vector<Value> open{terms}; !open.empty() && seen.size() <= most_nodes;) {
    const Value node = open.back();
    open.pop_back();
    if (cost.elements(node) * many_members <= cost.elements(terms)) continue;
    const bool is_fused = kind(node.op()) == OpKind::Elementwise || kind(node.op()) == OpKind::View ||
                          (node.op() == Op::Reduce && !needs_row(node));
    if (!is_fused) return false;
    for (const Value operand : node->operands)
      if (seen.insert(operand).second) open.push_back(operand);
  }
  return seen.size() <= most_nodes;
}

bool is_of_components(const TileAxis& axis) { return axis.role == TileAxis::Role::Grid && is_short(axis.extent()); }

bool sums_over_pairs(const Trace& trace) {
  const auto is_large = [&](const Read& read) {
    return read.is_indirect || std::ranges::all_of(trace.axes, [&](const TileAxis& axis) {
             return is_of_components(axis) ||
                    std::ranges::any_of(read.index, [&](const Size& at) { return depends_on(at, axis.index); });
           });
  };
  return !trace.reduced.empty() && !trace.reads.empty() && std::ranges::none_of(trace.reads, is_large);
}

std::optional<std::vector<TileAxis>> with_components(std::vector<TileAxis> more, std::vector<TileAxis> fewer) {
  if (more.size() < fewer.size()) std::swap(more, fewer);
  const auto is_common = [&](const TileAxis& axis) {
    return std::ranges::any_of(
        fewer, [&](const TileAxis& other) { return other.index == axis.index && other.role == axis.role; });
  };
  const auto extra = std::ranges::find_if_not(more, is_common);
  if (more.size() != fewer.size() + 1 || std::ranges::count_if(more, is_common) != std::ssize(fewer) ||
      !is_of_components(*extra) || std::ranges::count_if(more, is_of_components) > 1)
    return std::nullopt;
  extra->strip = static_cast<int>(*extra->extent().constant());
  return more;
}

}  // namespace ingot
