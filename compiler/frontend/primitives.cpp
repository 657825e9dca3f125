// The module _primitives. Its functions take their arguments by position, and leave NumPy's conventions (negative
// axes, keepdims, -1 in a shape) to the library.
#include <algorithm>
#include <numeric>

#include "compiler/frontend/arithmetic.h"
#include "compiler/frontend/builtins.h"
#include "compiler/frontend/operators.h"
#include "compiler/frontend/primitive.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

Object call_elementwise(Op op, Tracer& tracer, const Arguments& arguments) {
  if (std::ssize(arguments.positional) != info(op).arity)
    throw Error("{}() takes {} positional argument{}, but got {}", op, info(op).arity, info(op).arity == 1 ? "" : "s",
                arguments.positional.size());
  const Object dtype = Arguments{{}, arguments.keywords}.bind(to_string(op), {"dtype"}, 0)[0];
  std::vector<Value> operands;
  for (const Object& argument : arguments.positional) {
    const Value x = tracer.value(argument);
    operands.push_back(dtype.is<None>() || is_comparison(op) ? x : tracer.convert(x, tracer.dtype(dtype)));
  }
  return make_result(apply(tracer, op, std::move(operands)));
}

// The real or imaginary part, as a view.
Object part(const Call& call, Op op) {
  const Object& z = call.arguments[0];
  const Value x = call.tracer.value(z);
  if (!is_complex(x.dtype())) {
    if (op == Op::Real) return z.is_numeric() ? z : call.tensor(0);
    Object zeros = make_result(broadcast(constant_like(x, Integer{0}), x.shape()));
    if (zeros.is<Tensor>())
      zeros.get<Tensor>()->forbid_writes(Error("the imaginary part of a real tensor is read only"));
    return zeros;
  }
  return z.is<Tensor>() ? z.get<Tensor>()->view(elementwise(op, {x})) : make_result(apply(call.tracer, op, {x}));
}

// Only floats that were asked for by type stop being evaluated in 64 bits.
Object cast_to(const Call& call) {
  const Value x = call.tracer.value(call.arguments[0]);
  const DType dtype = call.tracer.dtype(call.arguments[1]);
  const bool is_data =
      x.type().origin == Origin::Data || (x.type().origin == Origin::Weak && !call.tracer.is_immediate(x));
  const bool is_default = call.arguments[1].is<TypeName>() && call.arguments[1].get<TypeName>()->is_weak;
  const Value result =
      call.tracer.convert(x, dtype, is_data || (is_inexact(dtype) && !is_default) ? Origin::Data : Origin::Sizes);
  return call.arguments[0].is<Tensor>() && !call.tensor(0).is_scalar() ? Tensor(result) : Tensor::computed(result);
}

Object broadcast_to(const Call& call) {
  const Tensor tensor = call.tensor(0);
  const Shape shape = call.shape(1);
  const Message message =
      "the shape " + spell_shape(tensor.type().shape) + " does not broadcast to " + spell_shape(shape);
  const Value shown = call.tracer.broadcast_to(tensor.read(), shape, message);
  const bool is_relabelled = shown.op() == Op::Broadcast && shown[0] != tensor.read() && shown != tensor.read();
  return (is_relabelled ? tensor.view(shown[0]) : tensor).view(shown);
}

Object broadcast_shapes(const Call& call) {
  std::vector<Shape> shapes;
  for (const Object& shape : items_of(call.tracer, call.arguments[0])) shapes.push_back(call.sizes(shape));
  return call.tracer.shape_tuple(call.tracer.broadcast_shapes(shapes, call.message(1)));
}

Object transposed(const Call& call) {
  const Tensor tensor = call.tensor(0);
  std::vector<int> axes = call.axes(1, tensor.type().rank());
  if (std::ssize(axes) != tensor.type().rank())
    throw Error("transposing {} needs all of its axes, but got {}", tensor.type(), axes.size());
  return tensor.view(transpose(tensor.read(), std::move(axes)));
}

Object reshaped(const Call& call) {
  const Tensor tensor = call.tensor(0);
  const Shape shape = call.shape(1);
  call.tracer.agree(tensor.type().count(), product(shape),
                    "cannot reshape " + spell_shape(tensor.type().shape) + " into " + spell_shape(shape));
  return tensor.reshaped(reshape(tensor.read(), shape));
}

// The last element that a start, a step and a length select must exist, and so must the first.
void check_window(const Call& call, const Shape& whole, const Index& starts, const Index& steps, const Shape& lengths) {
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    const Size last = starts[axis] + steps[axis] * (lengths[axis] - 1);
    if (std::ranges::all_of(Index{steps[axis], starts[axis], whole[axis] - 1 - last}, provably_nonnegative)) continue;
    const Size margin = min(min(starts[axis], last), whole[axis] - 1 - max(starts[axis], last));
    call.tracer.check_bounds(call.tracer.holds(max(margin, -lengths[axis])),
                             Message::plain("this window leaves its tensor"));
  }
}

Object sliced(const Call& call) {
  const Tensor tensor = call.tensor(0);
  const int rank = tensor.type().rank();
  const Index starts = call.one_for_each_axis(1, rank);
  const Index steps = call.one_for_each_axis(2, rank);
  const Shape shape = call.one_for_each_axis(3, rank);
  check_window(call, tensor.type().shape, starts, steps, call.shape(3));
  return tensor.view(slice(tensor.read(), starts, steps, shape));
}

Object sheared(const Call& call) {
  const Tensor tensor = call.tensor(0);
  const Shape shape = tensor.type().shape;
  const int64_t axis = call.tracer.integer(call.arguments[1]);
  if (axis < 0 || axis >= tensor.type().rank() - 1)
    throw Error("a shear takes an axis that has a next one, but got axis {} of {}", axis, tensor.type());
  const Size start = call.tracer.size(call.arguments[2]);
  const Size step = call.tracer.size(call.arguments[3]);
  const Size length = call.tracer.size(call.arguments[4]);
  call.tracer.check_bounds(call.tracer.holds(length), "a size cannot be negative, but got " + Message::of(length));
  // The first line's window and the last one's, if there are lines.
  const Size taken = min(shape[axis], 1) * length;
  for (const Size& first : {start, start + step * (shape[axis] - 1)})
    check_window(call, {shape[axis + 1]}, {first}, {1}, {taken});
  return tensor.view(shear(tensor.read(), static_cast<int>(axis), start, step, length));
}

Object rolled(const Call& call) {
  const Value x = call.value(0);
  const int64_t axis = call.tracer.integer(call.arguments[1]);
  if (axis < 0 || axis >= x.rank()) throw Error("{} has no axis {} to roll", x.type(), axis);
  return Tensor(roll(x, static_cast<int>(axis), call.tracer.size(call.arguments[2])));
}

Object extended(const Call& call) {
  const Value x = call.value(0);
  const int64_t axis = call.tracer.integer(call.arguments[1]);
  if (axis < 0 || axis >= x.rank()) throw Error("{} has no axis {} to extend", x.type(), axis);
  const std::optional<Extension> extension = find_extension(to_text(call.arguments[2]));
  if (!extension) throw Error("no such way to extend an axis");
  const Size before = call.tracer.size(call.arguments[3]);
  const Size after = call.tracer.size(call.arguments[4]);
  for (const Size& margin : {before, after})
    call.tracer.check_bounds(call.tracer.holds(margin), "a size cannot be negative, but got " + Message::of(margin));
  call.tracer.check_bounds(call.tracer.holds(max(x.shape()[axis] - 1, -before - after)),
                           Message::plain(text("the mode '{}' cannot extend the empty axis {}", *extension, axis)));
  return Tensor(extend(x, static_cast<int>(axis), *extension, before, after));
}

Object updated(const Call& call) {
  const Value whole = call.value(0);
  const Value part = call.value(1);
  if (part.rank() != whole.rank()) throw Error("cannot put {} into {}", part.type(), whole.type());
  const Index starts = call.one_for_each_axis(2, whole.rank());
  const Index steps = call.one_for_each_axis(3, whole.rank());
  check_window(call, whole.shape(), starts, steps, part.shape());
  return Tensor(update(whole, part, starts, steps));
}

Object reduced(const Call& call, Op op) {
  const Op combiner = call.combiner(0);
  const Value x = call.value(1);
  std::vector<int> axes = call.axes(2, x.rank());
  std::ranges::sort(axes);
  working_type(combiner, std::span(&x.type(), 1), x.graph().default_float());
  if (op != Op::Scan) return make_result(reduce(op, combiner, x, std::move(axes)));
  if (axes.size() != 1) throw Error("a running reduction has one axis");
  return make_result(scan(combiner, x, axes[0]));
}

Object multiplied(const Call& call) {
  const Value a = call.value(0);
  const Value b = call.value(1);
  if (a.rank() < 2 || a.rank() != b.rank() || !std::equal(a.shape().begin(), a.shape().end() - 2, b.shape().begin()) ||
      a.shape().back() != b.shape()[b.rank() - 2])
    throw Error("cannot multiply {} by {}", a.type(), b.type());
  return make_result(matmul(a, b));
}

Object moved(Tracer& tracer, const Object& object, Place to, Walk& walk, size_t depth) {
  walk.visit(depth);
  if (const auto* sequence = object.get<Sequence>()) {
    auto items = std::make_shared<Objects>(*sequence->items);
    for (Object& item : *items) item = moved(tracer, item, to, walk, depth + 1);
    return Sequence{items, sequence->is_list, sequence->fields};
  }
  if (object.is<None>()) return object;
  const Value there = transfer(tracer.value(object), to);
  if (const auto* number = object.get<Number>()) return Number{there, number->from_numpy};
  return tracer.tensor(object).view(there);
}

Object moved(const Call& call, Place to) {
  Walk walk;
  return moved(call.tracer, call.arguments[0], to, walk, 0);
}

Object result_type(const Call& call) {
  std::vector<Type> types{{DType::Bool, {}, Origin::Sizes}};
  for (const Object& item : items_of(call.tracer, call.arguments[0]))
    types.push_back(item.is<TypeName>() || item.is<Message>() ? Type{call.tracer.dtype(item)}
                                                              : call.tracer.value(item).type());
  const Type common = working_type(Op::Add, types, call.tracer.graph().default_float());
  // As Python's own float or complex, the type keeps a cast to it in 64 bits.
  const bool stays_wide = common.origin == Origin::Sizes && is_inexact(common.dtype);
  return stays_wide ? TypeName{python_dtype(common.dtype), true} : TypeName{common.dtype};
}

Object record(const Call& call) {
  Scope& scope = call.interpreter.new_scope();
  for (const Object& field : items_of(call.tracer, call.arguments[1])) {
    const Objects pair = items_of(call.tracer, field);
    if (pair.size() != 2) throw Error("a field is a name and a value");
    scope.names[to_text(pair[0])] = pair[1];
  }
  return Namespace{to_text(call.arguments[0]), &scope};
}

Object load(const Call& call) {
  const std::shared_ptr<const Array> array = call.interpreter.files().array(to_text(call.arguments[0]));
  return Tensor(embedded_array(call.tracer.graph(), array, array->dtype, Origin::Data));
}

// clang-format off
constexpr auto primitives = std::to_array<Primitive>({
    {"asarray",          1, [](const Call& c) -> Object { return c.tensor(0); }},
    {"copy",             1, [](const Call& c) -> Object { return Tensor(c.value(0)); }},
    {"maybe_copy",       1, [](const Call& c) -> Object { return c.tensor(0).view_or_copy(c.value(0)); }},
    {"cast",             2, cast_to},
    {"real",             1, [](const Call& c) { return part(c, Op::Real); }},
    {"imag",             1, [](const Call& c) { return part(c, Op::Imag); }},
    {"arange",           1, [](const Call& c) -> Object { return Tensor(iota(c.tracer.graph(), max(c.tracer.size(c.arguments[0]), 0))); }},
    {"load",             1, load},
    {"broadcast_to",     2, broadcast_to},
    {"transpose",        2, transposed},
    {"reshape",          2, reshaped},
    {"slice",            4, sliced},
    {"shear",            5, sheared},
    {"roll",             3, rolled},
    {"extend",           5, extended},
    {"update",           4, updated},
    {"reduce",           3, [](const Call& c) { return reduced(c, Op::Reduce); }},
    {"arg_reduce",       3, [](const Call& c) { return reduced(c, Op::ArgReduce); }},
    {"scan",             3, [](const Call& c) { return reduced(c, Op::Scan); }},
    {"matmul",           2, multiplied},
    {"host",             1, [](const Call& c) { return moved(c, Place::Host); }},
    {"device",           1, [](const Call& c) { return moved(c, Place::Device); }},

    {"agree",            3, [](const Call& c) -> Object { return c.tracer.number(c.tracer.agree(c.tracer.size(c.arguments[0]), c.tracer.size(c.arguments[1]), c.message(2))); }},
    {"broadcast_shapes", 2, broadcast_shapes},
    {"result_type",      1, result_type},
    {"dtype",            1, [](const Call& c) -> Object { return TypeName{c.tracer.dtype(c.arguments[0])}; }},
    {"integer",          1, [](const Call& c) -> Object { return c.tracer.number(Size(c.tracer.integer(c.arguments[0]))); }},
    {"size",             1, [](const Call& c) -> Object { return c.tracer.number(c.tracer.size(c.arguments[0])); }},
    {"is_known",         1, [](const Call& c) -> Object { return c.tracer.truth(literal_of(c.tracer.value(c.arguments[0])) != nullptr); }},
    {"is_immediate",     1, [](const Call& c) -> Object { return c.tracer.truth(c.tracer.is_immediate(c.tracer.value(c.arguments[0]))); }},
    {"is_sequence",      1, [](const Call& c) -> Object { return c.tracer.truth(c.arguments[0].is<Sequence>() || c.arguments[0].is<Range>()); }},
    {"is_number",        1, [](const Call& c) -> Object { return c.tracer.truth(c.arguments[0].is<Number>()); }},
    {"record",           2, record},
});
// clang-format on

}  // namespace

void add_primitives(Scope& scope) {
  const auto add = [&](std::string_view name, auto function) {
    scope.names.emplace(name, Builtin{std::string(name), function});
  };
  define(scope, primitives);
  define(scope, routine_primitives());
  define(scope, gather_primitives());
  define(scope, derivative_primitives());
  for (const Op op : all_ops()) {
    if (kind(op) != OpKind::Elementwise || op == Op::Cast || op == Op::Rsqrt) continue;
    add(to_string(op), [op](Interpreter& interpreter, const Arguments& arguments) {
      return call_elementwise(op, interpreter.tracer(), arguments);
    });
  }
  for (const char* name : {"inout", "donated"})
    add(name,
        [name](Interpreter&, const Arguments&) -> Object { throw Error("{}[...] belongs in a signature", name); });
  for (const DType dtype : all_dtypes()) scope.names.emplace(to_string(dtype), TypeName{dtype});
}

}  // namespace ingot::frontend
