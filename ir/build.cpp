#include "ir/build.h"

#include <algorithm>
#include <numeric>

#include "ir/index_map.h"

namespace ingot {
namespace {

Value computed(Op op, std::vector<Value> operands, Shape shape, Attributes attributes = {}) {
  Graph& graph = operands[0].graph();
  const Type working = working_type(op, types_of(operands), graph.default_float());
  Type type{result_dtype(op, working.dtype), std::move(shape), working.origin};
  return graph.add({op, std::move(operands), std::move(type), std::move(attributes)});
}

Value view(Op op, Value x, Shape shape, Attributes attributes = {}) {
  return x.graph().add({op, {x}, {x.dtype(), std::move(shape), x.type().origin}, std::move(attributes)});
}

bool covers(const Shape& whole, const std::vector<Size>& starts, const std::vector<Size>& steps, const Shape& part) {
  return whole == part && starts == Index(whole.size(), 0) && steps == Index(whole.size(), 1);
}

}  // namespace

Value constant(Graph& graph, const Literal& value, DType dtype, Origin origin) {
  const Type type{dtype, {}, origin};
  return graph.add({Op::Constant, {}, type, {.literal = convert(value, type.evaluated_dtype())}});
}

Value constant_like(Value model, const Literal& value) {
  return constant(model.graph(), value, model.dtype(), model.type().origin);
}

Value size_value(Graph& graph, const Size& size, Origin origin) {
  if (const auto known = size.constant()) return constant(graph, Integer{*known}, DType::I64, origin);
  return graph.add({Op::SizeValue, {}, {DType::I64, {}, origin}, {.size = size}});
}

Value embedded_array(Graph& graph, std::shared_ptr<const Array> array, DType dtype, Origin origin) {
  Type type{dtype, Shape(array->shape.begin(), array->shape.end()), origin};
  return graph.add({Op::Array, {}, std::move(type), {.array = std::move(array)}});
}

Value iota(Graph& graph, const Size& count, Origin origin) {
  return graph.add({Op::Iota, {}, {DType::I64, {count}, origin}});
}

Value placeholder(Graph& graph, Type type) {
  return graph.add({Op::Placeholder, {}, std::move(type), {.parameter = graph.new_serial_number()}});
}

Value variable(Value x) {
  return x.graph().add({Op::Variable, {x}, x.type(), {.parameter = x.graph().new_serial_number()}});
}

Value zeros(Graph& graph, const Type& type) {
  return broadcast(constant(graph, Integer{0}, type.dtype, type.origin), type.shape);
}

Value cast(Value x, DType dtype, Origin origin) {
  Type type{dtype, x.shape(), origin};
  return type == x.type() ? x : x.graph().add({Op::Cast, {x}, std::move(type)});
}

Value elementwise(Op op, std::vector<Value> operands) {
  Shape shape = std::ranges::max(operands, {}, &Value::rank).shape();
  return computed(op, std::move(operands), std::move(shape));
}

Value broadcast(Value x, Shape shape) {
  if (shape == x.shape()) return x;
  if (x.type().origin == Origin::Weak) x = cast(x, default_dtype(x.dtype(), x.graph().default_float()), Origin::Sizes);
  return view(Op::Broadcast, x, std::move(shape));
}

Value transpose(Value x, std::vector<int> axes) {
  if (std::ranges::is_sorted(axes)) return x;
  Shape shape;
  for (const int axis : axes) shape.push_back(x.shape()[axis]);
  return view(Op::Transpose, x, std::move(shape), {.axes = std::move(axes)});
}

Value undo_transpose(Value x, const std::vector<int>& axes) {
  std::vector<int> inverse(axes.size());
  for (int axis = 0; axis < x.rank(); ++axis) inverse[axes[axis]] = axis;
  return transpose(x, std::move(inverse));
}

Value move_axis(Value x, int from, int to) {
  std::vector<int> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return transpose(x, std::move(axes));
}

Value swap_last_axes(Value x) {
  std::vector<int> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[x.rank() - 1], axes[x.rank() - 2]);
  return transpose(x, std::move(axes));
}

Value reshape(Value x, Shape shape) { return shape == x.shape() ? x : view(Op::Reshape, x, std::move(shape)); }

Value slice(Value x, std::vector<Size> starts, std::vector<Size> steps, Shape shape) {
  if (covers(x.shape(), starts, steps, shape)) return x;
  return view(Op::Slice, x, std::move(shape), {.starts = std::move(starts), .steps = std::move(steps)});
}

Value stretch(Value x, int axis, const Size& start, const Size& length, const Size& step) {
  return slice(x, with_size(Index(x.rank(), 0), axis, start), with_size(Index(x.rank(), 1), axis, step),
               with_size(x.shape(), axis, length));
}

Value framed(Value x, int axis, const Size& start, const Size& length, const Size& step) {
  return update(zeros(x.graph(), {x.dtype(), with_size(x.shape(), axis, length)}), x,
                with_size(Index(x.rank(), 0), axis, start), with_size(Index(x.rank(), 1), axis, step));
}

Value shear(Value x, int axis, const Size& start, const Size& step, const Size& length) {
  Shape shape = x.shape();
  shape[axis + 1] = length;
  return view(Op::Shear, x, std::move(shape), {.axes = {axis}, .starts = {start}, .steps = {step}});
}

Value roll(Value x, int axis, const Size& shift) {
  const Size rest = remainder(shift, x.shape()[axis]);
  // The least integer has no negative.
  const Size start = shift.bounds().low == Interval().low ? -rest : -shift;
  return rest == 0 ? x : view(Op::Roll, x, x.shape(), {.axes = {axis}, .starts = {start}});
}

Value extend(Value x, int axis, Extension extension, const Size& before, const Size& after) {
  if (before + after == 0) return x;
  Shape shape = x.shape();
  shape[axis] = before + shape[axis] + after;
  return view(Op::Extend, x, std::move(shape), {.axes = {axis}, .starts = {before}, .extension = extension});
}

Value update(Value x, Value part, std::vector<Size> starts, std::vector<Size> steps) {
  if (covers(x.shape(), starts, steps, part.shape())) return part;
  return computed(Op::Update, {x, part}, x.shape(), {.starts = std::move(starts), .steps = std::move(steps)});
}

Value window_of(Value whole, Value update) {
  return slice(whole, update.attributes().starts, update.attributes().steps, update[1].shape());
}

Value reduce(Op op, Op combiner, Value x, std::vector<int> axes) {
  Shape kept;
  for (int axis = 0; axis < x.rank(); ++axis)
    if (!std::ranges::binary_search(axes, axis)) kept.push_back(x.shape()[axis]);
  return computed(op, {x}, std::move(kept), {.axes = std::move(axes), .combiner = combiner});
}

Value scan(Op combiner, Value x, int axis) {
  return computed(Op::Scan, {x}, x.shape(), {.axes = {axis}, .combiner = combiner});
}

Value matmul(Value a, Value b) {
  Shape shape = a.shape();
  shape.back() = b.shape().back();
  return computed(Op::Matmul, {a, b}, std::move(shape));
}

Value gather(Value x, Value index, int axis) {
  return x.graph().add({Op::Gather,
                        {x, index},
                        {x.dtype(), index.shape(), std::max(x.type().origin, index.type().origin)},
                        {.axes = {axis}}});
}

Value search(Op comparison, Value sorted, Value values) {
  const Origin origin = std::max(sorted.type().origin, values.type().origin);
  return sorted.graph().add(
      {Op::Search, {sorted, values}, {DType::I64, values.shape(), origin}, {.combiner = comparison}});
}

Value scatter(Op combiner, Value x, Value index, Value values, int axis) {
  return x.graph().add({Op::Scatter, {x, index, values}, x.type(), {.axes = {axis}, .combiner = combiner}});
}

Value transfer(Value x, Place to) { return x.graph().add({Op::Transfer, {x}, x.type(), {}, to}); }

Value transform(Op op, Value x, std::vector<int> axes, const Size& length) {
  Type type{op == Op::Irfft ? real_dtype(x.dtype()) : complex_dtype(x.dtype()), x.shape()};
  Size& last = type.shape[axes.back()];
  if (op == Op::Rfft) last = floor_divide(last, 2) + 1;
  if (op == Op::Irfft) last = length;
  return x.graph().add({op, {x}, std::move(type), {.axes = std::move(axes)}});
}

Value factorise(Op op, Value a, RoutineOptions options) {
  const auto batch_of = [&](DType dtype, const Shape& each) {
    Type type{dtype, Shape(a.shape().begin(), a.shape().end() - 2)};
    type.shape.insert(type.shape.end(), each.begin(), each.end());
    return type;
  };
  const DType dtype = a.dtype();
  const Size& rows = a.shape()[a.rank() - 2];
  const Size& columns = a.shape().back();
  const Size least = min(rows, columns);
  const Size left = options.full_matrices ? rows : least;
  std::vector results{a.type()};
  if (op == Op::Lu) results.push_back(batch_of(DType::I32, {least}));
  if (op == Op::Qr) results = {batch_of(dtype, {rows, left}), batch_of(dtype, {left, columns})};
  if (op == Op::Eigh || op == Op::Svd) results = {batch_of(real_dtype(dtype), {least})};
  if (options.vectors) results.push_back(batch_of(dtype, {rows, left}));
  if (options.vectors && op == Op::Svd)
    results.push_back(batch_of(dtype, {options.full_matrices ? columns : least, columns}));
  return a.graph().add({op, {a}, results[0], {.options = options, .parts = {results.begin() + 1, results.end()}}});
}

Value solve(Op op, std::vector<Value> operands, RoutineOptions options) {
  const Value sides = operands.back();
  return sides.graph().add({op, std::move(operands), sides.type(), {.options = options}});
}

Value part(Value node, int number) {
  if (number == 0) return node;
  return node.graph().add(
      {Op::Part, {node}, node.attributes().parts.at(number - 1), {.parameter = number}, node.place()});
}

Value conjugate(Value x) { return is_complex(x.dtype()) ? elementwise(Op::Conjugate, {x}) : x; }

Value triangle(Value x, bool is_upper, bool is_strict) {
  const Size& rows = x.shape().end()[-2];
  const Value row = broadcast(reshape(iota(x.graph(), rows, Origin::Data), {rows, 1}), x.shape());
  const Value column = broadcast(iota(x.graph(), x.shape().back(), Origin::Data), x.shape());
  return where(elementwise(is_strict ? Op::Less : Op::LessEqual, {is_upper ? row : column, is_upper ? column : row}), x,
               constant_like(x, Integer{0}));
}

Value is_real_bin(Value spectrum, int axis, const Size& length) {
  Shape along(spectrum.rank() - axis, 1);
  along[0] = spectrum.shape()[axis];
  const Value bin = iota(spectrum.graph(), along[0], Origin::Data);
  const Value is_real =
      elementwise(Op::BitOr, {elementwise(Op::Equal, {bin, constant_like(bin, Integer{0})}),
                              elementwise(Op::Equal, {bin + bin, size_value(bin.graph(), length, Origin::Data)})});
  return broadcast(reshape(is_real, along), spectrum.shape());
}

Value rebuild(Graph& graph, Value model, std::vector<Value> operands) {
  return graph.add({model.op(), std::move(operands), model.type(), model.attributes(), model.place()});
}

Value beneath_writes(Value x) {
  while (x.op() == Op::Update || x.op() == Op::Scatter) x = x[0];
  return x;
}

const Literal* splat_of(Value x) {
  if (x.op() == Op::Broadcast) x = x[0];
  return x.op() == Op::Constant ? &x.attributes().literal : nullptr;
}

}  // namespace ingot
