#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ir/index_map.h"
#include "passes/differentiate/rules.h"

namespace ingot::derivatives {
namespace {

using std::numbers::pi;

Value less(Value a, Value b) { return elementwise(Op::Less, {a, b}); }
Value sum(Value reduction, Value x) { return reduce(Op::Reduce, Op::Add, x, reduction.attributes().axes); }

// Reflection leads to the right of 1/2, and the recurrence from there to where the asymptotic series is exact enough.
Value digamma(Value x) {
  constexpr int shift = 10;
  constexpr std::array series{1. / 12, -691. / 32760, 1. / 132, -1. / 240, 1. / 252, -1. / 120, 1. / 12};
  const Value is_left = less(x, number(x, 0.5));
  const Value right = where(is_left, 1 - x, x);
  const Value far = shift + right;
  Value tail = number(x, 0);
  for (const double coefficient : series) tail = (coefficient + tail) / (far * far);
  Value result = of(Op::Log, far) - 0.5 / far - tail;
  for (int k = shift - 1; k >= 0; --k) result = result - 1 / (k + right);
  return where(is_left, result - pi / of(Op::Tan, pi * where(is_left, x - of(Op::Rint, x), number(x, 0.25))), result);
}

Value power_tangent(Value y, int i, Value t) {
  if (i == 1) return t * (y * of(Op::Log, unless_zero(y[0])));
  // Not 0 * x**-1, which is NaN at 0.
  return t * (y[1] * elementwise(Op::Power, {y[0], where(equal(y[1], 0), number(y, 1), y[1] - 1)}));
}

// Equal infinities share equally too.
Value logaddexp_tangent(Value x, Value other, Value t) {
  const Value zero = number(t, 0);
  Value gap = other - x;
  if (const Literal* known = splat_of(other); known == nullptr || !std::isfinite(to_double(*known)))
    gap = where(equal(gap, gap), gap, where(equal(x, other), zero, gap));
  return t * of(Op::Exp, -elementwise(Op::Logaddexp, {gap, zero}));
}

// Tied operands share equally.
Value extreme_tangent(Value y, int i, Value t) {
  const Value wins = y.op() == Op::Maximum ? less(y[1 - i], y[i]) : less(y[i], y[1 - i]);
  return where(wins, t, where(equal(y[0], y[1]), 0.5 * t, number(t, 0)));
}

Value elementwise_tangent(Value y, int i, Value t) {
  const Value x = y[i];
  const Value other = y->operands[y->operands.size() - 1 - i];
  const Value zero = number(t, 0);
  switch (y.op()) {
    case Op::Cast: return cast(t, y.dtype());
    case Op::Where: return i == 1 ? where(y[0], t, zero) : where(y[0], zero, t);
    case Op::Add: return t;
    case Op::Subtract: return i == 0 ? t : -t;
    case Op::Multiply: return t * other;
    case Op::Divide: return i == 0 ? t / y[1] : t * (-y / y[1]);
    case Op::Remainder: return i == 0 ? t : t * -elementwise(Op::FloorDivide, y->operands);
    case Op::Power: return power_tangent(y, i, t);
    case Op::Abs: return along(of(Op::Sign, x), t);
    case Op::Sign:
      return is_complex(x.dtype())
                 ? (t - y * cast(along(y, t), y.dtype())) / cast(unless_zero(of(Op::Abs, x)), y.dtype())
                 : Value();
    case Op::Maximum:
    case Op::Minimum: return extreme_tangent(y, i, t);
    case Op::Complex: return elementwise(Op::Complex, {i == 0 ? t : zero, i == 0 ? zero : t});
    case Op::Imag: return is_complex(x.dtype()) ? of(Op::Imag, t) : Value();
    case Op::Negative:
    case Op::Real:
    case Op::Conjugate: return of(y.op(), t);
    case Op::FloorDivide:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Rint: return {};
    case Op::Copysign: return i == 0 ? t * (of(Op::Sign, x) * of(Op::Sign, y)) : Value();
    case Op::Nextafter: return i == 0 ? t : Value();
    case Op::Sqrt: return t * (0.5 / y);
    case Op::Cbrt: return t / (3 * y * y);
    case Op::Hypot: return t * (x / unless_zero(y));
    case Op::Exp: return t * y;
    case Op::Exp2: return t * (std::numbers::ln2 * y);
    case Op::Expm1: return t * of(Op::Exp, x);
    case Op::Log: return t / x;
    case Op::Log2: return t * (std::numbers::log2e / x);
    case Op::Log10: return t * (std::numbers::log10e / x);
    case Op::Log1p: return t / (1 + x);
    case Op::Logaddexp: return logaddexp_tangent(x, other, t);
    case Op::Sin: return t * of(Op::Cos, x);
    case Op::Cos: return t * -of(Op::Sin, x);
    case Op::Tan: return t * (1 + y * y);
    case Op::Asin: return t / of(Op::Sqrt, (1 - x) * (1 + x));
    case Op::Acos: return t / -of(Op::Sqrt, (1 - x) * (1 + x));
    case Op::Atan: return t / (1 + x * x);
    case Op::Atan2:
      return t *
             ((i == 0 ? other : -other) / elementwise(Op::Hypot, y->operands) / elementwise(Op::Hypot, y->operands));
    case Op::Sinh: return t * of(Op::Cosh, x);
    case Op::Cosh: return t * of(Op::Sinh, x);
    case Op::Tanh: return t * ((1 - y) * (1 + y));
    case Op::Asinh:
      return t / (is_complex(x.dtype()) ? of(Op::Sqrt, 1 + x * x) : elementwise(Op::Hypot, {x, number(x, 1)}));
    case Op::Acosh: return t / (of(Op::Sqrt, x - 1) * of(Op::Sqrt, 1 + x));
    case Op::Atanh: return t / ((1 - x) * (1 + x));
    case Op::Erf: return t * (2 * std::numbers::inv_sqrtpi * of(Op::Exp, -(x * x)));
    case Op::Erfc: return t * (-2 * std::numbers::inv_sqrtpi * of(Op::Exp, -(x * x)));
    case Op::Gammaln: return t * digamma(x);
    default: bug("'{}' has no derivative", y.op());
  }
}

// The product of all before each element along the last axis.
Value product_before(Value x) {
  Index starts(x.rank(), 0);
  Shape shorter = x.shape();
  shorter.back() = max(shorter.back() - 1, 0);
  const Value running = scan(Op::Multiply, slice(x, starts, Index(x.rank(), 1), shorter), x.rank() - 1);
  starts.back() = 1;
  return update(broadcast(number(x, 1), x.shape()), running, starts, Index(x.rank(), 1));
}

// Each element counts with the product of the others, which y / x is not at a zero.
Value product_tangent(Value y, Value t) {
  const std::vector<int>& axes = y.attributes().axes;
  std::vector<int> order;
  for (int axis = 0; axis < t.rank(); ++axis)
    if (!std::ranges::binary_search(axes, axis)) order.push_back(axis);
  order.insert(order.end(), axes.begin(), axes.end());
  Shape rows = y.shape();
  rows.push_back(product(reduced_shape(y)));
  const Value x = reshape(transpose(y[0], order), rows);
  const Value others = product_before(x) * flip(product_before(flip(x, y.rank())), y.rank());
  return reduce(Op::Reduce, Op::Add, reshape(transpose(t, order), rows) * others, {y.rank()});
}

Value reduction_tangent(Value y, Value t) {
  if (y.attributes().combiner == Op::Add) return sum(y, t);
  if (y.attributes().combiner == Op::Multiply) return product_tangent(y, t);
  const Value wins = equal(y[0], spread(y, y));
  return sum(y, where(wins, t, number(t, 0))) / sum(y, cast(wins, y.dtype()));
}

// A zero counts with the product of the others, which y / x is not. That product is 0 for all but the first zero, and
// so is its derivative for all but the first two.
Value running_product_tangent(Value y, Value t) {
  const int axis = y.attributes().axes[0];
  const Value is_zero = equal(y[0], 0);
  const Value zeros_so_far = scan(Op::Add, cast(is_zero, DType::I64), axis);
  Value total = y * scan(Op::Add, where(is_zero, number(t, 0), t / unless_zero(y[0])), axis);
  for (const double ordinal : {1, 2}) {
    const Value is_this = elementwise(Op::BitAnd, {is_zero, equal(zeros_so_far, ordinal)});
    total = total + scan(Op::Multiply, where(is_this, number(t, 1), y[0]), axis) *
                        scan(Op::Add, where(is_this, t, number(t, 0)), axis);
  }
  return total;
}

Value with_operand(Value y, int i, Value t) {
  std::vector<Value> operands = y->operands;
  operands[i] = t;
  return rebuild(y.graph(), y, std::move(operands));
}

}  // namespace

Value tangent(Value y, int i, Value t) {
  if (kind(y.op()) == OpKind::Elementwise) return elementwise_tangent(y, i, t);
  switch (y.op()) {
    case Op::Frozen: return {};
    case Op::Variable:
    case Op::Transfer: return t;
    case Op::Reduce: return reduction_tangent(y, t);
    case Op::Scan: return y.attributes().combiner == Op::Add ? with_operand(y, i, t) : running_product_tangent(y, t);
    default: return with_operand(y, i, t);
  }
}

}  // namespace ingot::derivatives
