#include "passes/differentiate/invariants.h"

#include <algorithm>
#include <set>

#include "ir/build.h"
#include "passes/differentiate/sum.h"

namespace ingot::derivatives {
namespace {

// Halves would lose small shares that a sum over the points keeps.
bool is_pointwise(const Region& loop, const std::set<Value>& steady) {
  return !steady.empty() && std::ranges::all_of(live_nodes(loop.body.function), [&](Value node) {
    const bool is_window = (node.op() == Op::Slice || node.op() == Op::Update) && moves(node, {loop.counter});
    const bool is_plain =
        kind(node.op()) <= OpKind::Elementwise || node.op() == Op::Reshape || node.op() == Op::Broadcast;
    return steady.contains(node) || ((is_window || is_plain) && !is_half(node.dtype()));
  });
}

// A reshape of a size that only the loop checks is cut or filled to fit.
Value reshaped_anyway(Value x, const Shape& shape) {
  const Size count = product(shape);
  const Size own = x.type().count();
  return reshape(count == own ? x : framed(stretch(reshape(x, {own}), 0, 0, min(own, count)), 0, 0, count), shape);
}

// Arithmetic that no trip ran may have no finite derivative, and zero times that would be NaN.
Value frozen_without_trips(Value x, const Region& loop) {
  if (!is_inexact(x.dtype()) || splat_of(x) != nullptr) return x;
  const Value has_trips = cast(size_value(x.graph(), *loop.trips, Origin::Data), DType::Bool);
  return where(has_trips, x, x.graph().add({Op::Frozen, {x}, x.type()}));
}

}  // namespace

Region with_scalars_spread(const Region& loop) {
  const std::set<Value> steady = steady_nodes(loop);
  Region spread = loop;
  if (!is_pointwise(loop, steady)) return spread;
  spread.body.function = rewrite(loop.body.function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    for (size_t i = 0; i < operands.size() && kind(old.op()) == OpKind::Elementwise && !steady.contains(old); ++i)
      if (steady.contains(old[i]) && is_inexact(old[i].dtype()) && splat_of(old[i]) == nullptr)
        operands[i] = broadcast(operands[i], old.shape());
    return rebuild(graph, old, std::move(operands));
  });
  return spread;
}

std::vector<Value> summed_invariants(const Region& loop) {
  constexpr size_t most_spread = 16;  // each takes a register, and memory for all points
  const std::set<Value> steady = steady_nodes(loop);
  std::set<Value> swept;
  std::set<Value> spread;
  for (const Value node : live_nodes(loop.body.function)) {
    for (const Value operand : node->operands) {
      if (steady.contains(node) || !steady.contains(operand) || !is_inexact(operand.dtype()) ||
          operand.op() == Op::Parameter || splat_of(operand) != nullptr)
        continue;
      if (node.op() == Op::Slice || node.op() == Op::Gather) swept.insert(operand);
      if (operand.op() == Op::Broadcast) spread.insert(operand);
    }
  }
  if (spread.size() <= most_spread && is_pointwise(loop, steady)) swept.merge(spread);
  return {swept.begin(), swept.end()};
}

std::vector<Value> outside_loop(const Region& loop, const std::vector<Value>& invariants,
                                const std::vector<Value>& operands) {
  Function needed{.graph = loop.body.function.graph};
  for (const Value invariant : invariants) needed.outputs.push_back({invariant});
  needed = rewrite(needed, [&](Graph& graph, Value old, std::vector<Value> own) {
    if (old.op() == Op::Reshape) return reshaped_anyway(own[0], old.shape());
    if (kind(old.op()) == OpKind::Elementwise || kind(old.op()) == OpKind::Reduction)
      for (Value& operand : own) operand = frozen_without_trips(operand, loop);
    return rebuild(graph, old, std::move(own));
  });
  return inline_nodes(operands[0].graph(), needed, operands);
}

}  // namespace ingot::derivatives
