#include "passes/fuse/turns.h"

#include <algorithm>

#include "ir/build.h"
#include "passes/fuse/settle.h"

namespace ingot {
namespace {

constexpr int deepest = 8;

enum class Lie : uint8_t { Anyhow, Turned, Straight };  // of a map, the last that any operand has

Lie lie_of(Value x, const NodeMap<int>& uses, int depth) {
  if (x.rank() == 0) return Lie::Anyhow;
  if (is_swap(x)) return Lie::Turned;
  if (x.op() == Op::Broadcast) {
    const Shape& source = x[0].shape();
    const bool has_lines = source.size() < 2 || std::ranges::count(std::span(source).last(2), 1) > 0;
    return has_lines ? Lie::Anyhow : Lie::Straight;
  }
  if (kind(x.op()) != OpKind::Elementwise || uses[x] > 1 || depth == deepest) return Lie::Straight;
  Lie lie = Lie::Anyhow;
  for (const Value operand : x->operands) lie = std::max(lie, lie_of(operand, uses, depth + 1));
  return lie;
}

Value turned(Value x) {
  if (x.rank() == 0) return x;
  if (kind(x.op()) != OpKind::Elementwise) return swapped(x);
  Node node{x.op(), x->operands, swap_last_axes(x).type(), x.attributes()};
  for (Value& operand : node.operands) operand = turned(operand);
  return x.graph().add(std::move(node));
}

}  // namespace

Function turn_factors(const Function& function) {
  const NodeMap<int> uses = count_uses(function);
  return rewrite(function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    // A BLAS conjugates only what it also transposes, which prepare_products has seen to.
    for (size_t side = 0; side < 2 && old.op() == Op::Matmul; ++side)
      if (kind(old[side].op()) == OpKind::Elementwise && old[side].op() != Op::Conjugate &&
          lie_of(old[side], uses, 0) == Lie::Turned)
        operands[side] = settle(swap_last_axes(turned(operands[side])), old[side].place());
    return rebuild(graph, old, std::move(operands));
  });
}

}  // namespace ingot
