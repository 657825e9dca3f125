#include "ir/fold.h"

#include <cmath>
#include <limits>

#include "ir/type.h"

namespace ingot {
namespace {

using Complex = std::complex<double>;
__extension__ using Unsigned = unsigned __int128;

Literal truth(bool holds) { return Integer{holds ? 1 : 0}; }

Integer wrapping_product(Integer a, Integer b) {
  return static_cast<Integer>(static_cast<Unsigned>(a) * static_cast<Unsigned>(b));
}

std::optional<Literal> fold_integers(Op op, DType dtype, Integer a, Integer b) {
  const bool rounds_up = b != 0 && a % b != 0 && (a < 0) != (b < 0);
  const bool shifts_out = b < 0 || b >= bit_size(dtype);
  if (info(op).traits.rounds) return a;
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return wrapping_product(a, b);
    case Op::FloorDivide: return b == 0 ? 0 : a / b - (rounds_up ? 1 : 0);
    case Op::Remainder: return b == 0 ? 0 : a % b + (rounds_up ? b : 0);
    case Op::Negative: return -a;
    case Op::Abs: return a < 0 ? -a : a;
    case Op::Maximum: return std::max(a, b);
    case Op::Minimum: return std::min(a, b);
    case Op::Equal: return truth(a == b);
    case Op::NotEqual: return truth(a != b);
    case Op::Less: return truth(a < b);
    case Op::LessEqual: return truth(a <= b);
    case Op::BitAnd: return a & b;
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::Invert: return dtype == DType::Bool ? 1 - a : ~a;
    case Op::ShiftLeft: return shifts_out ? 0 : wrapping_product(a, Integer{1} << b);
    case Op::ShiftRight: return a >> (shifts_out ? 64 : b);
    default: return std::nullopt;
  }
}

double floor_remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// Narrower types are computed in f64 and rounded once. For + - * / and sqrt that is their correctly rounded result.
std::optional<Literal> fold_floats(Op op, DType dtype, double a, double b) {
  if (op == Op::Nextafter && dtype != DType::F64) return std::nullopt;
  if (info(op).libm_unary != nullptr) return info(op).libm_unary(a);
  if (info(op).libm_binary != nullptr) return info(op).libm_binary(a, b);
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Divide: return a / b;
    case Op::Remainder: return floor_remainder(a, b);
    case Op::FloorDivide:
      if (dtype != DType::F64 || !std::isnormal(a) || !std::isnormal(b)) return std::nullopt;
      return std::copysign(std::round((a - floor_remainder(a, b)) / b), a / b);
    case Op::Negative: return -a;
    case Op::Maximum: return a > b || std::isnan(a) ? a : b;
    case Op::Minimum: return a < b || std::isnan(a) ? a : b;
    case Op::Equal: return truth(a == b);
    case Op::NotEqual: return truth(a != b);
    case Op::Less: return truth(a < b);
    case Op::LessEqual: return truth(a <= b);
    case Op::Complex: return Complex(a, b);
    default: return std::nullopt;
  }
}

std::optional<Literal> fold_complex(Op op, Complex a, Complex b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply:
      return Complex(a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real());
    case Op::Divide: return std::isnormal(std::abs(b)) ? std::optional<Literal>(a / b) : std::nullopt;
    case Op::Negative: return -a;
    case Op::Abs: return std::abs(a);
    case Op::Real: return a.real();
    case Op::Imag: return a.imag();
    case Op::Conjugate: return std::conj(a);
    case Op::Equal: return truth(a == b);
    case Op::NotEqual: return truth(a != b);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Literal> fold(Op op, DType dtype, std::span<const Literal> operands) {
  if (op == Op::Where) return operands[to_double(operands[0]) != 0 ? 1 : 2];
  const Literal& a = operands.front();
  const Literal& b = operands.back();
  std::optional<Literal> result;
  if (is_complex(dtype))
    result = fold_complex(op, to_complex(a), to_complex(b));
  else if (is_float(dtype))
    result = fold_floats(op, dtype, to_double(a), to_double(b));
  else
    result = fold_integers(op, dtype, std::get<Integer>(a), std::get<Integer>(b));
  // Generated code keeps the results of f16 and bf16 arithmetic in f32, where they may not overflow.
  if (!result || (is_half(dtype) && !identical(convert(*result, result_dtype(op, dtype)), *result)))
    return std::nullopt;
  return convert(*result, result_dtype(op, dtype));
}

Literal identity_of(Op combiner, DType dtype) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (combiner == Op::Add || combiner == Op::Multiply) return convert(truth(combiner == Op::Multiply), dtype);
  if (is_float(dtype)) return combiner == Op::Maximum ? -infinity : infinity;
  return combiner == Op::Maximum ? lowest(dtype) : highest(dtype);
}

}  // namespace ingot
