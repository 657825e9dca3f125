// Makes nodes with the types that follow from their operands. Sizes must already agree in form.
#pragma once

#include <array>

#include "ir/graph.h"

namespace ingot {

Value constant(Graph& graph, const Literal& value, DType dtype, Origin origin = Origin::Data);
// A scalar of the same element type and origin.
Value constant_like(Value model, const Literal& value);
Value size_value(Graph& graph, const Size& size, Origin origin = Origin::Weak);
Value embedded_array(Graph& graph, std::shared_ptr<const Array> array, DType dtype, Origin origin);
Value iota(Graph& graph, const Size& count, Origin origin = Origin::Sizes);
// Stands for a value that is not known yet, and equals no other.
Value placeholder(Graph& graph, Type type);
// The same value, as one that a derivative is taken by. It equals no other.
Value variable(Value x);
Value zeros(Graph& graph, const Type& type);

Value cast(Value x, DType dtype, Origin origin = Origin::Data);
Value elementwise(Op op, std::vector<Value> operands);
inline Value of(Op op, Value x) { return elementwise(op, {x}); }
inline Value operator+(Value a, Value b) { return elementwise(Op::Add, {a, b}); }
inline Value operator-(Value a, Value b) { return elementwise(Op::Subtract, {a, b}); }
inline Value operator*(Value a, Value b) { return elementwise(Op::Multiply, {a, b}); }
inline Value operator/(Value a, Value b) { return elementwise(Op::Divide, {a, b}); }
inline Value operator-(Value a) { return elementwise(Op::Negative, {a}); }
inline Value where(Value condition, Value a, Value b) { return elementwise(Op::Where, {condition, a, b}); }

// Each of these gives `x` itself where it would change nothing.
Value broadcast(Value x, Shape shape);
Value transpose(Value x, std::vector<int> axes);
Value undo_transpose(Value x, const std::vector<int>& axes);
Value swap_last_axes(Value x);
Value move_axis(Value x, int from, int to);
Value reshape(Value x, Shape shape);
Value slice(Value x, std::vector<Size> starts, std::vector<Size> steps, Shape shape);
// The leading part of that shape.
inline Value corner(Value x, Shape shape) { return slice(x, Index(x.rank(), 0), Index(x.rank(), 1), std::move(shape)); }
// So many positions along one axis.
Value stretch(Value x, int axis, const Size& start, const Size& length, const Size& step = 1);
// The reverse: zeros of that length along the axis, with x at those positions.
Value framed(Value x, int axis, const Size& start, const Size& length, const Size& step = 1);
// Element [i, j] of this axis and the next is x[i, start + step * i + j], for j below `length`.
Value shear(Value x, int axis, const Size& start, const Size& step, const Size& length);
Value roll(Value x, int axis, const Size& shift);
// An empty axis cannot grow.
Value extend(Value x, int axis, Extension extension, const Size& before, const Size& after);

Value update(Value x, Value part, std::vector<Size> starts, std::vector<Size> steps);
// What an Update replaces, but of this tensor.
Value window_of(Value whole, Value update);
// `op` is Reduce or ArgReduce.
Value reduce(Op op, Op combiner, Value x, std::vector<int> axes);
Value scan(Op combiner, Value x, int axis);
Value matmul(Value a, Value b);
Value gather(Value x, Value index, int axis);
// `comparison` is Less or LessEqual.
Value search(Op comparison, Value sorted, Value values);
// `x` with each of the values combined into the element that its index names. Copy replaces it, and needs indices that
// differ.
Value scatter(Op combiner, Value x, Value index, Value values, int axis);
Value transfer(Value x, Place to);

// `length` is that of the last of the axes in the result of an Irfft.
Value transform(Op op, Value x, std::vector<int> axes, const Size& length = 0);
// Lu gives factors and pivots; Qr, Q and R; Eigh, values and perhaps vectors; Svd, values and perhaps U and Vh.
Value factorise(Op op, Value a, RoutineOptions options = {});
// The right-hand sides come last.
Value solve(Op op, std::vector<Value> operands, RoutineOptions options);
// One of a node's results. The first is the node itself.
Value part(Value node, int number);

// Splits what stands for the operands of a Jvp or a Vjp into variables, results and seeds.
template <class T>
std::array<std::vector<T>, 3> derivative_operands(Value node, const std::vector<T>& operands) {
  const auto results = operands.begin() + node.attributes().parameter;
  const auto seeds =
      node.op() == Op::Jvp ? operands.end() - node.attributes().parameter : results + (operands.end() - results) / 2;
  return {{{operands.begin(), results}, {results, seeds}, {seeds, operands.end()}}};
}

// These take data, as there is after casts are inserted.
Value conjugate(Value x);
inline Value adjoint(Value x) { return conjugate(swap_last_axes(x)); }
// Zero beyond the diagonal, and with `is_strict` on it too.
Value triangle(Value x, bool is_upper, bool is_strict = false);
// Whether each bin along this axis is its own mirror image, in the spectrum of a real signal of this length.
Value is_real_bin(Value spectrum, int axis, const Size& length);

// A node like `model` in another graph or on other operands, whose shapes and element types are those of the old ones.
Value rebuild(Graph& graph, Value model, std::vector<Value> operands);

// What a chain of Updates and Scatters begins with.
Value beneath_writes(Value x);
inline Value beneath_reshapes(Value x) { return x.op() == Op::Reshape ? beneath_reshapes(x[0]) : x; }

// The number that fills `x`, if it is a constant or a broadcast of one.
const Literal* splat_of(Value x);

}  // namespace ingot
