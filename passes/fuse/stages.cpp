#include "passes/fuse/stages.h"

#include <algorithm>
#include <map>

#include "ir/build.h"
#include "ir/index_map.h"
#include "passes/fuse/anchors.h"
#include "passes/fuse/pairs.h"
#include "passes/fuse/settle.h"

namespace ingot {
namespace {

// How many of the last axes of the terms make rows whose totals they are computed from. 0 for none.
int axes_reduced_before(Value terms) {
  for (const Value node : rows_beneath(terms)) {
    const std::vector<int>& axes = node.attributes().axes;
    if (node.op() == Op::Reduce && node[0].shape() == terms.shape() && node.rank() > 0 && axes[0] == node.rank())
      return static_cast<int>(axes.size());
  }
  return 0;
}

// Reductions of the same shape along the same axes have one key.
using Sweep = std::pair<Shape, std::vector<int>>;
Sweep sweep_of(Value reduction) { return {reduction[0].shape(), reduction.attributes().axes}; }

// Those with a member whose axes end with rows that it needs the totals of, and how many axes such a row has.
std::map<Sweep, int> find_sweeps_over_rows(const Function& function) {
  std::map<Sweep, int> found;
  for (const Value node : live_nodes(function)) {
    if (node.op() != Op::Reduce || node.attributes().axes.size() < 2) continue;
    const std::vector<int>& axes = node.attributes().axes;
    const int row = axes_reduced_before(node[0]);
    if (row > 0 && row < std::ssize(axes) && axes.end()[-row] == node[0].rank() - row)
      found.emplace(sweep_of(node), row);
  }
  return found;
}

// It has a grid already, and a first stage would store many images. A sum over the windows themselves, whose number is
// a difference of sizes, is none.
bool is_filter(Value reduction) {
  const auto is_given = [](const Size& extent) { return extent.constant() || extent.atom() != nullptr; };
  return reduction.rank() > 0 && std::ranges::all_of(reduced_shape(reduction), is_given) && has_windows(reduction[0]);
}

// The last of a reduction's axes, for its first stage. None, if it is better whole.
int axes_of_first_stage(Value reduction, const std::map<Sweep, int>& over_rows, const CostModel& cost) {
  const std::vector<int>& axes = reduction.attributes().axes;
  const Value terms = reduction[0];
  const auto is_long = [&](int axis) { return cost.estimate(terms.shape()[axis]) >= many_members; };
  if (std::ranges::count_if(axes, is_long) >= 2 && has_small_sources(terms, cost) && !is_filter(reduction))
    return static_cast<int>(axes.end() - std::ranges::find_if(axes, is_long)) - 1;
  const auto rows = over_rows.find(sweep_of(reduction));
  return rows != over_rows.end() ? rows->second : 0;
}

Value in_stages(Value reduction, int first_axes) {
  if (first_axes == 0) return reduction;
  const std::vector<int>& axes = reduction.attributes().axes;
  const auto inner = axes.end() - first_axes;
  const Op combiner = reduction.attributes().combiner;
  const Value of_members = reduce(Op::Reduce, combiner, reduction[0], {inner, axes.end()});
  return settle(reduce(Op::Reduce, combiner, of_members, {axes.begin(), inner}), reduction.place());
}

// Whether the node goes on with a reduction down columns, as in x.sum(0).sum(0).
bool continues_down_columns(Value node) {
  const auto keeps_columns = [](Value x) {
    return x.op() == Op::Reduce && x.rank() > 0 && std::ranges::count(x.attributes().axes, x[0].rank() - 1) == 0;
  };
  return keeps_columns(node) && keeps_columns(node[0]) && needs_row(node[0]) &&
         node.attributes().combiner == node[0].attributes().combiner;
}

Value in_one_stage(Value outer) {
  const Value inner = outer[0];
  const Index is_reduced =
      operand_index(inner, operand_index(outer, Index(outer.rank(), 0), Index(outer.attributes().axes.size(), 1)),
                    Index(inner.attributes().axes.size(), 1));
  std::vector<int> axes;
  for (int axis = 0; axis < inner[0].rank(); ++axis)
    if (is_reduced[axis] == 1) axes.push_back(axis);
  return settle(reduce(Op::Reduce, outer.attributes().combiner, inner[0], std::move(axes)), outer.place());
}

}  // namespace

Function reduce_in_stages(const Function& function) {
  const CostModel cost(function);
  const std::map<Sweep, int> over_rows = find_sweeps_over_rows(function);
  const NodeMap<int> uses = count_uses(function);
  return rewrite(function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    const Value node = rebuild(graph, old, std::move(operands));
    // Two-byte floats would be rounded between the stages.
    if (node.op() != Op::Reduce || is_half(node.dtype())) return node;
    if (uses[old[0]] == 1 && continues_down_columns(node) && !has_small_sources(node[0][0], cost))
      return in_one_stage(node);
    return in_stages(node, axes_of_first_stage(node, over_rows, cost));
  });
}

}  // namespace ingot
