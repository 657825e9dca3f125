#include "passes/fuse/extremes.h"

#include <algorithm>

#include "passes/fuse/anchors.h"

namespace ingot {
namespace {

bool calls_inexact_function(Value node) {
  if (node.op() == Op::Abs) return is_complex(node[0].dtype());
  const OpInfo& row = info(node.op());
  return is_inexact(node.dtype()) && !row.libm.empty() && row.cost > 1 && node.op() != Op::Sqrt;
}

Value beneath_views(Value x) { return kind(x.op()) == OpKind::View || x.op() == Op::Cast ? beneath_views(x[0]) : x; }

bool is_extreme_of(Value extreme, Value x) {
  const Op combiner = extreme.attributes().combiner;
  return extreme.op() == Op::Reduce && (combiner == Op::Maximum || combiner == Op::Minimum) &&
         (beneath_views(extreme[0]) == x || is_extreme_of(beneath_views(extreme[0]), x));
}

}  // namespace

std::set<Value> compared_with_their_extremes(const Function& function) {
  std::set<Value> compared;
  NodeMap<bool> may_differ(*function.graph);
  for (const Value node : live_nodes(function)) {
    const bool is_recomputed = (kind(node.op()) <= OpKind::Reduction || node.op() == Op::Gather) && !needs_row(node);
    may_differ[node] = node.place() == Place::Host && is_recomputed &&
                       (calls_inexact_function(node) ||
                        std::ranges::any_of(node->operands, [&](Value operand) { return may_differ[operand]; }));
    if (!is_comparison(node.op())) continue;
    for (const int side : {0, 1})
      if (const Value x = beneath_views(node[side]); may_differ[x] && is_extreme_of(beneath_views(node[1 - side]), x))
        compared.insert(x);
  }
  return compared;
}

}  // namespace ingot
