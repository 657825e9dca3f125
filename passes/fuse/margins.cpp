#include "passes/fuse/margins.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "ir/build.h"
#include "ir/index_map.h"
#include "passes/fuse/capacity.h"
#include "passes/fuse/routines.h"
#include "passes/fuse/settle.h"

namespace ingot {
namespace {

constexpr int deepest = 12;  // keeps the search short in a long chain

// Some of the positions along one axis.
struct Window {
  int axis;
  Size start, step, length;
};

Window window_of(Value node, int axis) {
  const Shape& lengths = node.op() == Op::Slice ? node.shape() : node[1].shape();
  return {axis, node.attributes().starts[axis], node.attributes().steps[axis], lengths[axis]};
}

bool covers(const Window& window, Value x) {
  return window.start == 0 && window.step == 1 && window.length == x.shape()[window.axis];
}

Value sliced(Value x, const Window& window) {
  return x.rank() == 0 ? x : stretch(x, window.axis, window.start, window.length, window.step);
}

Value padded(Value x, const Window& window, const Size& length) {
  return framed(x, window.axis, window.start, length, window.step);
}

// The node on operands that have another length along an axis which it does nothing with.
Value resized(Value node, std::vector<Value> operands, int axis, const Size& length) {
  Node changed{node.op(), std::move(operands), node.type(), node.attributes()};
  changed.type.shape[axis] = length;
  return node.graph().add(std::move(changed));
}

// Lines that fit on chip together keep their number, which suits the lanes better.
bool is_worth_skipping(Value transform, int axis) {
  const Type held = working_type(transform);
  const int own = transform.attributes().axes[0];
  return own != axis && !capacity::fits(Shape{held.shape[own], held.shape[axis]}, held.dtype, capacity::largest_tile);
}

bool is_zero(Value x) { return splat_of(x) != nullptr && to_complex(*splat_of(x)) == 0.0; }

// The operand of which an elementwise node keeps the zeros, if any.
std::optional<size_t> operand_with_same_zeros(Value node) {
  if (node.op() == Op::Cast || node.op() == Op::Conjugate || node.op() == Op::Negative) return 0;
  for (size_t side = 0; side < 2 && node.op() == Op::Multiply; ++side)
    if (const Value factor = node[1 - side];
        factor.op() == Op::Constant && std::isfinite(std::abs(to_complex(factor.attributes().literal))))
      return side;
  return std::nullopt;
}

class Skipping {
 public:
  explicit Skipping(const Function& function) : uses_(count_uses(function)) {}

  Value visit(Graph& graph, Value old, std::vector<Value> operands) {
    Value node = rebuild(graph, old, std::move(operands));
    if (node.op() == Op::Slice) node = settle(cropped_sooner(node), old.place());
    if (is_transform(old.op())) node = settle(padded_later(node), old.place());
    if (uses_[old] > 1) shared_.insert(node);
    return node;
  }

 private:
  // A tensor without its padding along one axis.
  struct Unpadded {
    Value inside;
    Window window;
    bool skips_lines = false;
  };

  Value cropped_sooner(Value slice) const {
    Value x = slice[0];
    bool has_moved = false;
    for (int axis = 0; axis < slice.rank(); ++axis) {
      const Window window = window_of(slice, axis);
      const Value sooner = covers(window, x) ? Value() : cropped(x, window);
      has_moved = has_moved || sooner;
      x = sooner ? sooner : sliced(x, window);
    }
    return has_moved ? x : slice;
  }

  // Null, unless some transform can skip lines.
  Value cropped(Value x, const Window& window, int depth = 0) const {
    if (depth > deepest || shared_.contains(x) || x.rank() == 0) return {};
    if (is_transform(x.op())) {
      if (!is_worth_skipping(x, window.axis)) return {};
      const Value sooner = cropped(x[0], window, depth + 1);
      return resized(x, {sooner ? sooner : stored_if_transformed(sliced(x[0], window))}, window.axis, window.length);
    }
    const bool leaves_axis = kind(x.op()) == OpKind::Elementwise ||
                             (x.op() == Op::Copy && x.attributes().parameter == 0) ||
                             (x.op() == Op::Roll && x.attributes().axes[0] != window.axis) ||
                             (x.op() == Op::Slice && covers(window_of(x, window.axis), x[0]));
    if (!leaves_axis) return {};
    std::vector<Value> operands;
    for (const Value operand : x->operands) operands.push_back(cropped(operand, window, depth + 1));
    if (std::ranges::count(operands, Value()) == std::ssize(operands)) return {};
    for (size_t i = 0; i < operands.size(); ++i)
      if (!operands[i]) operands[i] = sliced(x[i], window);
    return resized(x, std::move(operands), window.axis, window.length);
  }

  // The earlier transform's kernel then stores no more than that.
  static Value stored_if_transformed(Value part) {
    return is_transform(part[0].op()) ? part.graph().add({Op::Copy, {part}, part.type()}) : part;
  }

  Value padded_later(Value transform) const {
    const int axis = transform.attributes().axes[0];
    const std::optional<Unpadded> found = unpadded(transform[0], axis);
    if (!found || !found->skips_lines) return transform;
    return rebuild(transform.graph(), transform,
                   {settle(padded(found->inside, found->window, transform[0].shape()[axis]), transform.place())});
  }

  std::optional<Unpadded> unpadded(Value x, int axis, int depth = 0) const {
    if (depth > deepest || shared_.contains(x) || x.rank() == 0) return std::nullopt;
    const bool is_padding = x.op() == Op::Update && is_zero(x[0]);
    std::vector<Value> operands = x->operands;
    const auto with_length = [&](const Size& length) {
      return zeros(x.graph(), {x.dtype(), with_size(x.shape(), axis, length)});
    };
    if (is_padding && !covers(window_of(x, axis), x)) {
      const Window window = window_of(x, axis);
      const Attributes& at = x.attributes();
      return Unpadded{
          update(with_length(window.length), x[1], with_size(at.starts, axis, 0), with_size(at.steps, axis, 1)),
          window};
    }
    const std::optional<size_t> source = is_padding                   ? std::optional<size_t>(1)
                                         : !is_transform(x.op())      ? operand_with_same_zeros(x)
                                         : is_worth_skipping(x, axis) ? std::optional<size_t>(0)
                                                                      : std::nullopt;
    std::optional<Unpadded> found = source ? unpadded(x[*source], axis, depth + 1) : std::nullopt;
    if (!found) return std::nullopt;
    operands[*source] = found->inside;
    if (is_padding) operands[0] = with_length(found->window.length);
    found->inside = resized(x, std::move(operands), axis, found->window.length);
    found->skips_lines |= is_transform(x.op());
    return found;
  }

  NodeMap<int> uses_;
  std::set<Value> shared_;  // of the new graph. Their other users need them whole
};

}  // namespace

Function skip_margins(const Function& function) {
  if (std::ranges::none_of(live_nodes(function), is_transform, &Value::op)) return function;
  Skipping skipping(function);
  return rewrite(function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    return skipping.visit(graph, old, std::move(operands));
  });
}

}  // namespace ingot
