#include "passes/fuse/pairs.h"

#include <algorithm>
#include <set>

#include "ir/build.h"
#include "ir/index_map.h"
#include "passes/fuse/anchors.h"
#include "passes/fuse/cost.h"
#include "passes/fuse/settle.h"

namespace ingot {
namespace {

constexpr double many = 64;
constexpr size_t most_nodes = 200;  // keeps the search short in a long graph

// Whether all that the terms are computed from is small beside them.
bool has_small_sources(Value terms, const CostModel& cost) {
  std::set<Value> seen;
  for (std::vector<Value> open{terms}; !open.empty() && seen.size() <= most_nodes;) {
    const Value node = open.back();
    open.pop_back();
    if (cost.elements(node) * many <= cost.elements(terms)) continue;
    const bool is_fused = kind(node.op()) == OpKind::Elementwise || kind(node.op()) == OpKind::View ||
                          (node.op() == Op::Reduce && !needs_row(node));
    if (!is_fused) return false;
    for (const Value operand : node->operands)
      if (seen.insert(operand).second) open.push_back(operand);
  }
  return seen.size() <= most_nodes;
}

Value in_stages(Value reduction, const CostModel& cost) {
  const std::vector<int>& axes = reduction.attributes().axes;
  const Value terms = reduction[0];
  const auto is_long = [&](int axis) { return cost.estimate(terms.shape()[axis]) >= many; };
  if (std::ranges::count_if(axes, is_long) < 2 || !has_small_sources(terms, cost)) return reduction;
  const auto inner = std::ranges::find_if(axes, is_long) + 1;
  const Op combiner = reduction.attributes().combiner;
  const Value of_members = reduce(Op::Reduce, combiner, terms, {inner, axes.end()});
  return settle(reduce(Op::Reduce, combiner, of_members, {axes.begin(), inner}), reduction.place());
}

}  // namespace

Function reduce_pairs_in_stages(const Function& function) {
  const CostModel cost(function);
  return rewrite(function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    const Value node = rebuild(graph, old, std::move(operands));
    // Two-byte floats would be rounded between the stages.
    return node.op() == Op::Reduce && !is_half(node.dtype()) ? in_stages(node, cost) : node;
  });
}

}  // namespace ingot
