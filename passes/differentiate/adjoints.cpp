#include "ir/index_map.h"
#include "passes/differentiate/rules.h"

namespace ingot::derivatives {
namespace {

Value sum_to(Value c, const Shape& shape) {
  const int added = c.rank() - static_cast<int>(shape.size());
  std::vector<int> axes;
  for (int axis = 0; axis < c.rank(); ++axis)
    if (axis < added || shape[axis - added] != c.shape()[axis]) axes.push_back(axis);
  if (axes.empty()) return c;
  const DType summed = is_half(c.dtype()) ? DType::F32 : c.dtype();
  return reshape(cast(reduce(Op::Reduce, Op::Add, cast(c, summed), axes), c.dtype()), shape);
}

Value elementwise_adjoint(Value y, int i, Value c) {
  const Value zero = number(c, 0);
  switch (y.op()) {
    case Op::Real:
    case Op::Cast: return cast(c, y[0].dtype());
    case Op::Imag: return elementwise(Op::Complex, {zero, c});
    case Op::Complex: return cast(of(i == 0 ? Op::Real : Op::Imag, c), y[i].dtype());
    case Op::Where: return i == 1 ? where(y[0], c, zero) : where(y[0], zero, c);
    case Op::Add: return c;
    case Op::Subtract: return i == 0 ? c : -c;
    case Op::Multiply: return c * conjugate(y[1 - i]);
    case Op::Divide: return c / conjugate(y[1]);
    case Op::Negative:
    case Op::Conjugate: return of(y.op(), c);
    default: bug("'{}' is not linear", y.op());
  }
}

// Frames each line in as many zeros as the shear cut off, on both sides, and moves it back.
Value shear_adjoint(Value y, Value c) {
  const Attributes& attributes = y.attributes();
  const int axis = attributes.axes[0];
  const Size& width = y[0].shape()[axis + 1];
  const Size margin = width - c.shape()[axis + 1];
  return shear(framed(c, axis + 1, margin, width + margin), axis, margin - attributes.starts[0], -attributes.steps[0],
               width);
}

// Each margin's sum goes to its end, unless the axis is empty.
Value edge_adjoint(Value y, Value c) {
  const int axis = y.attributes().axes[0];
  const Size& extent = y[0].shape()[axis];
  const auto [before, after] = margins_of(y);
  const auto at_end = [&](Value margin, const Size& end) {
    if (margin.shape()[axis] == 0) return Value();
    const Value sum = sum_to(margin, with_size(c.shape(), axis, 1));
    return framed(stretch(sum, axis, 0, min(extent, 1)), axis, end, extent);
  };
  return plus(plus(stretch(c, axis, before, extent), at_end(stretch(c, axis, 0, before), 0)),
              at_end(stretch(c, axis, before + extent, after), max(extent - 1, 0)));
}

// Adds each line of the margins to the one that it repeats.
Value adjoint_by_lines(Value y, Value c, int64_t before, int64_t after) {
  const int axis = y.attributes().axes[0];
  const Size& extent = y[0].shape()[axis];
  Value sum = stretch(c, axis, before, extent);
  for (int64_t line = 0; line < before + after; ++line) {
    const Size position = line < before ? line : extent + line;
    const Size source = source_index(y, with_size(Index(y.rank(), 0), axis, position))[axis];
    sum = sum + framed(stretch(c, axis, position, 1), axis, source, extent);
  }
  return sum;
}

// Frames it in whole periods, and adds those up. A mirror's way back is then added to the way there.
Value periodic_adjoint(Value y, Value c) {
  const Attributes& attributes = y.attributes();
  const int axis = attributes.axes[0];
  const Size& extent = y[0].shape()[axis];
  const Size period = period_of(y);
  const Size periods = 2 + floor_divide(c.shape()[axis], period);
  const Shape one = with_size(c.shape(), axis, period);
  const Value whole = framed(c, axis, remainder(-attributes.starts[0], period), periods * period);
  const Value sum = reshape(sum_to(reshape(whole, with_axis(one, axis, periods)), with_axis(one, axis, 1)), one);
  if (period == extent) return sum;
  const Value way_back = flip(stretch(sum, axis, extent, period - extent), axis);
  return stretch(sum, axis, 0, extent) +
         framed(way_back, axis, attributes.extension == Extension::Reflect ? 1 : 0, extent);
}

Value extension_adjoint(Value y, Value c) {
  constexpr int64_t few_lines = 6;
  if (y.attributes().extension == Extension::Edge) return edge_adjoint(y, c);
  const auto [before, after] = margins_of(y);
  const bool is_thin = before.constant() && after.constant() && (before + after).constant() <= few_lines;
  return is_thin ? adjoint_by_lines(y, c, *before.constant(), *after.constant()) : periodic_adjoint(y, c);
}

// A bin of a real signal's spectrum stands for its mirror image too.
Value weigh_inner_bins(Value spectrum, int axis, const Size& length, double weight) {
  return where(is_real_bin(spectrum, axis, length), spectrum, weight * spectrum);
}

Value lu_solve_adjoint(Value y, Value c) {
  const RoutineOptions& options = y.attributes().options;
  if (!options.transposed)
    return solve(Op::LuSolve, {y[0], y[1], c}, {.transposed = true, .conjugated = is_complex(c.dtype())});
  if (options.conjugated) return solve(Op::LuSolve, {y[0], y[1], c}, {});
  return conjugate(solve(Op::LuSolve, {y[0], y[1], conjugate(c)}, {}));
}

}  // namespace

Shape kept_shape(Value reduction) {
  Shape kept = reduction[0].shape();
  for (const int axis : reduction.attributes().axes) kept[axis] = 1;
  return kept;
}

Value spread(Value reduction, Value x) {
  return broadcast(x.rank() == 0 ? x : reshape(x, kept_shape(reduction)), reduction[0].shape());
}

Value flip(Value x, int axis) {
  Index starts(x.rank(), 0);
  Index steps(x.rank(), 1);
  starts[axis] = x.shape()[axis] - 1;
  steps[axis] = -1;
  return slice(x, starts, steps, x.shape());
}

Value pull_back(Value y, int i, Value c) {
  const Value x = y[i];
  if (kind(y.op()) == OpKind::Elementwise) return sum_to(elementwise_adjoint(y, i, c), x.shape());
  const Attributes& attributes = y.attributes();
  const std::vector<int>& axes = attributes.axes;
  switch (y.op()) {
    case Op::Broadcast: return sum_to(c, x.shape());
    case Op::Reshape: return reshape(c, x.shape());
    case Op::Transpose: return undo_transpose(c, axes);
    case Op::Slice: return update(zeros_like(x), c, attributes.starts, attributes.steps);
    case Op::Shear: return shear_adjoint(y, c);
    case Op::Roll: return roll(c, axes[0], attributes.starts[0]);
    case Op::Extend: return extension_adjoint(y, c);
    case Op::Update:
      return i == 0 ? update(c, zeros_like(y[1]), attributes.starts, attributes.steps)
                    : slice(c, attributes.starts, attributes.steps, x.shape());
    case Op::Reduce: return spread(y, c);
    case Op::Scan: return flip(scan(Op::Add, flip(c, axes[0]), axes[0]), axes[0]);
    case Op::Matmul: return i == 0 ? matmul(c, adjoint(y[1])) : matmul(adjoint(y[0]), c);
    case Op::Gather: {
      const DType summed = is_half(c.dtype()) ? DType::F32 : c.dtype();
      return cast(scatter(Op::Add, zeros(y.graph(), {summed, x.shape()}), y[1], cast(c, summed), axes[0]), c.dtype());
    }
    case Op::Scatter:
      if (i != 0) return gather(c, y[1], axes[0]);
      return is_added_at(y) ? c : scatter(Op::Copy, c, y[1], zeros_like(y[2]), axes[0]);
    case Op::Fft: return transform(Op::Ifft, c, axes);
    case Op::Ifft: return transform(Op::Fft, c, axes);
    case Op::Rfft: {
      const Size& length = x.shape()[axes.back()];
      return transform(Op::Irfft, weigh_inner_bins(c, axes.back(), length, 0.5), axes, length);
    }
    case Op::Irfft: return weigh_inner_bins(transform(Op::Rfft, c, axes), axes.back(), y.shape()[axes.back()], 2);
    case Op::LuSolve: return lu_solve_adjoint(y, c);
    case Op::Substitute:
      return solve(y.op(), {adjoint(y[0]), c},
                   {.upper = !attributes.options.upper, .unit_diagonal = attributes.options.unit_diagonal});
    default: bug("'{}' is not linear", y.op());
  }
}

}  // namespace ingot::derivatives
