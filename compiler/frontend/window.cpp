#include "compiler/frontend/window.h"

#include <limits>

#include "compiler/frontend/index_range.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

// stop - start, if all that lives on the device cancels. Expanding the latest term first meets each node once.
std::optional<Size> distance(Tracer& tracer, Value start, Value stop) {
  std::map<Value, Size> terms;
  const auto add = [&](Value term, const Size& coefficient) { terms[term] = terms[term] + coefficient; };
  const auto size = [&](Value immediate) { return tracer.size(Number{immediate}); };
  add(stop, 1);
  add(start, -1);
  Size total;
  while (!terms.empty()) {
    const auto [term, coefficient] = *terms.rbegin();
    terms.erase(term);
    if (coefficient == 0) continue;
    if (!is_integer(term.dtype())) return std::nullopt;
    if (tracer.is_immediate(term)) {
      total = total + coefficient * size(term);
    } else if (term.op() == Op::Add || term.op() == Op::Subtract) {
      add(term[0], coefficient);
      add(term[1], term.op() == Op::Add ? coefficient : -coefficient);
    } else if (term.op() == Op::Cast || term.op() == Op::Negative) {
      add(term[0], term.op() == Op::Cast ? coefficient : -coefficient);
    } else if (term.op() == Op::Multiply && (tracer.is_immediate(term[0]) || tracer.is_immediate(term[1]))) {
      const int factor = tracer.is_immediate(term[0]) ? 0 : 1;
      add(term[1 - factor], coefficient * size(term[factor]));
    } else {
      return std::nullopt;
    }
  }
  return total;
}

// Each element's position along one axis of a shape.
Value positions_along(Graph& graph, const Shape& shape, int axis) {
  Shape line(shape.size(), 1);
  line[axis] = shape[axis];
  return broadcast(reshape(iota(graph, shape[axis]), std::move(line)), shape);
}

}  // namespace

bool is_device_integer(Tracer& tracer, const Object& object) {
  if (!object.is_numeric()) return false;
  const Value x = tracer.value(object);
  return x.rank() == 0 && is_integer(x.dtype()) && !tracer.is_immediate(x);
}

Window window_at(Tracer& tracer, Value index, const Size& extent, const Message& axis) {
  const Positions position = resolve_positions(tracer, index, extent, axis);
  return {position.value, 1, 1, position.is_valid};
}

Window window_around(Tracer& tracer, const Slice& slice, const Size& step, const Size& extent, const Message& axis) {
  const Objects& bounds = *slice.bounds;
  const std::optional<Size> span = is_device_integer(tracer, bounds[0]) && is_device_integer(tracer, bounds[1])
                                       ? distance(tracer, tracer.value(bounds[0]), tracer.value(bounds[1]))
                                       : std::nullopt;
  if (!span)
    throw Error("the length of this slice depends on tensor data, or on a number that a loop carries on the device")
        .hint(
            "write x[i : i + k] with a size k, use np.where(np.arange(n) < i, x, 0), or work the bound out from the "
            "counter of a `for`");
  const Size length = tracer.abbreviate(Range{0, *span, step}.length());
  const Size backwards = is_negative(step);
  const Size stride = max(step, -step);

  // The slice is valid if NumPy, which wraps and clips both bounds, would give it this length.
  const auto number = [&](const Size& size) { return tracer.number(size).value; };
  const auto at_least = [&](Value x, const Size& least) { return elementwise(Op::Maximum, {x, number(least)}); };
  const auto clipped = [&](const Object& bound) {
    const Value given = cast(tracer.value(bound), DType::I64);
    const Value wrapped = where(elementwise(Op::Less, {given, number(0)}), given + number(extent), given);
    return elementwise(Op::Minimum, {at_least(wrapped, -backwards), number(extent - backwards)});
  };
  const Value first = clipped(bounds[0]);
  const Value covered = at_least((clipped(bounds[1]) - first) * number(1 - 2 * backwards), 0);
  const Value count = elementwise(Op::FloorDivide, {covered + number(stride - 1), number(stride)});
  const Value is_valid = elementwise(Op::Equal, {count, number(length)});
  tracer.require(is_valid, Assertion::Kind::OutOfRange,
                 "a slice of length " + Message::of(length) + " is out of range for " + axis);
  const Size reach = max((length - 1) * stride + 1, 0);
  return {first - number(backwards * (reach - 1)), reach, length, is_valid};
}

Tensor view_window(const Tensor& tensor, int axis, const Window& window) {
  const Value x = tensor.read();
  Graph& graph = x.graph();
  Shape shape = x.shape();
  shape[axis] = window.length;
  const Value start =
      window.is_valid ? where(window.is_valid, window.start, size_value(graph, -window.length)) : window.start;
  Tensor part = tensor.view(gather(x, positions_along(graph, shape, axis) + cast(start, DType::I64), axis));
  if (!window.is_valid || !is_inexact(x.dtype())) return part;
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const Literal missing = is_complex(x.dtype()) ? Literal(std::complex(nan, nan)) : Literal(nan);
  return part.view(where(window.is_valid, part.read(), constant(graph, missing, x.dtype())));
}

bool stays_in_place(const Function& function, Value x) {
  const Value origin = beneath_writes(x);
  return origin.op() == Op::Placeholder ||
         (origin.op() == Op::Parameter && function.parameters[origin.attributes().parameter].access == Access::InOut);
}

Value put_window_back(const Function& function, Value gathered, Value whole, Value part) {
  Graph& graph = whole.graph();
  const int axis = gathered.attributes().axes[0];
  // A scatter is a launch of its own, which an element of a vector is seldom worth.
  if (whole.rank() > 1 && stays_in_place(function, whole)) return scatter(Op::Copy, whole, gathered[1], part, axis);
  const Value start = gathered[1][1];
  const Size& length = part.shape()[axis];
  const Value offset = positions_along(graph, whole.shape(), axis) - start;
  const Value is_inside = elementwise(Op::BitAnd, {elementwise(Op::LessEqual, {size_value(graph, 0), offset}),
                                                   elementwise(Op::Less, {offset, size_value(graph, length)})});
  return where(is_inside, length == 1 ? broadcast(part, whole.shape()) : gather(part, offset, axis), whole);
}

}  // namespace ingot::frontend
