#include "codegen/lower/arithmetic.h"

#include <cmath>

namespace ingot::codegen {
namespace {

using scalar::Code;

// Unsigned arithmetic wraps, and from 32 bits on C does not turn it into signed arithmetic.
Expr modular(Expr x) { return convert(x, byte_size(x.dtype()) == 8 ? DType::U64 : DType::U32); }
Expr wrapping(Code code, Expr a, Expr b) { return convert(binary(code, modular(a), modular(b)), a.dtype()); }
Expr wrapping_negative(Expr x) { return convert(0 - modular(x), x.dtype()); }

// Division by 0 traps, and so does that of the least integer by -1.
Expr safe_divisor(Expr b) { return select(is_signed(b.dtype()) ? equal(b, 0) | equal(b, -1) : equal(b, 0), 1, b); }

// Whether a truncating division, which left `rest`, went the wrong way.
Expr rounded_up(Expr rest, Expr b) { return not_equal(rest, 0) & ((rest < 0) ^ (b < 0)); }

// A negative exponent, which NumPy refuses, gives 0.
Expr integer_power(Expr base, Expr exponent) {
  Builder& builder = base.builder();
  const DType dtype = modular(base).dtype();
  const scalar::Variable result = builder.variable("power", builder.integer(1, dtype));
  const scalar::Variable square = builder.variable("square", modular(base));
  builder.loop("bit", builder.integer(0, dtype), builder.integer(bit_size(base.dtype()), dtype),
               builder.integer(1, dtype), [&](Expr bit) {
                 result.set(result.get() * select(equal(modular(exponent) >> bit & 1, 0), 1, square.get()));
                 square.set(square.get() * square.get());
               });
  const Expr power = convert(result.get(), base.dtype());
  return is_signed(base.dtype()) ? select(exponent < 0, 0, power) : power;
}

// A count that is negative or not below the width shifts every bit out.
Expr shift(Op op, Expr a, Expr b) {
  const int top = bit_size(a.dtype()) - 1;
  const Expr is_within = modular(b) <= top;
  if (op == Op::ShiftLeft) return select(is_within, wrapping(Code::ShiftLeft, a, b & top), 0);
  return is_signed(a.dtype()) ? a >> select(is_within, b, top) : select(is_within, a >> (b & top), 0);
}

// CUDA's compiler widens a 16-bit absolute value as if it could not wrap, so it is not let see one.
Expr absolute(Expr x, Processor processor) {
  const bool is_hidden = processor == Processor::Gpu && byte_size(x.dtype()) < 4;
  const Expr wide = is_hidden ? prelude_call("opaque", {convert(x, DType::I32)}, DType::I32) : x;
  return convert(select(wide < 0, wrapping_negative(wide), wide), x.dtype());
}

Expr on_bools(Op op, Expr a, Expr b) {
  switch (op) {
    case Op::Add:
    case Op::Maximum: return a | b;
    case Op::Multiply:
    case Op::Minimum: return a & b;
    case Op::Less: return ~a & b;
    case Op::LessEqual: return ~a | b;
    case Op::Abs: return a;
    default: return {};
  }
}

Expr on_integers(Op op, Expr a, Expr b, Processor processor) {
  const bool has_sign = is_signed(a.dtype());
  switch (op) {
    case Op::Add: return wrapping(Code::Add, a, b);
    case Op::Subtract: return wrapping(Code::Subtract, a, b);
    case Op::Multiply: return wrapping(Code::Multiply, a, b);
    case Op::FloorDivide: return floor_quotient(a, b);
    case Op::Remainder: return floor_remainder(a, b);
    case Op::Power: return integer_power(a, b);
    case Op::Negative: return wrapping_negative(a);
    case Op::Abs: return has_sign ? absolute(a, processor) : a;
    case Op::Sign: return has_sign ? maximum(minimum(a, 1), -1) : minimum(a, 1);
    case Op::ShiftLeft:
    case Op::ShiftRight: return shift(op, a, b);
    default: return {};
  }
}

// floor(a / b) is one too high where the quotient rounds up to a whole number; the remainder is exact.
Expr float_quotient(Expr a, Expr b) {
  const Expr rest = math("fmod", {a, b});
  const Expr exact = (a - rest) / b;
  const Expr quotient = select(rounded_up(rest, b), exact - 1, exact);
  const Expr below = math("floor", {quotient});
  const Expr nearest = select(quotient - below > 0.5, below + 1, below);
  return select(equal(b, 0), a / b, select(equal(quotient, 0), math("copysign", {quotient, a / b}), nearest));
}

Expr float_remainder(Expr a, Expr b) {
  const Expr rest = math("fmod", {a, b});
  return select(equal(rest, 0), math("copysign", {rest, b}), select(rounded_up(rest, b), rest + b, rest));
}

// The step is one in the last place of the two-byte type, not of the f32 that holds it.
Expr next_half(Expr a, Expr b, DType dtype, Processor processor) {
  const Expr bits = convert(to_memory(a, dtype, processor), DType::U32);
  const Expr from_zero = convert(b < 0, DType::U32) << 15 | 1;
  const Expr stepped = select(equal(a, 0), from_zero, select((a < b) ^ (a < 0), bits + 1, bits - 1));
  return select((a < b) | (a > b), from_memory(convert(stepped, DType::U16), dtype, processor),
                select(is_nan(a), a, b));
}

Expr on_floats(Op op, Expr a, Expr b) {
  if (!info(op).libm.empty()) return math(info(op).libm, info(op).arity == 1 ? std::vector{a} : std::vector{a, b});
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Divide: return a / b;
    case Op::FloorDivide: return float_quotient(a, b);
    case Op::Remainder: return float_remainder(a, b);
    case Op::Negative: return -a;
    case Op::Sign: return select(a > 0, 1, select(a < 0, -1, math("fabs", {a})));
    case Op::Signbit: return convert(bitcast(a) >> (bit_size(a.dtype()) - 1), DType::Bool);
    default: return {};
  }
}

Expr on_any_real(Op op, Expr a, Expr b) {
  if (info(op).traits.rounds) return a;
  switch (op) {
    case Op::Maximum: return maximum(a, b);
    case Op::Minimum: return minimum(a, b);
    case Op::Equal: return equal(a, b);
    case Op::NotEqual: return not_equal(a, b);
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::BitAnd: return a & b;
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::Invert: return ~a;
    case Op::Real:
    case Op::Conjugate: return a;
    default: bug("'{}' cannot be lowered for {}", op, a.dtype());
  }
}

// With a rounded reciprocal, one correction gives the correctly rounded quotient (Brisebarre, Muller and Raina, 2004),
// unless something overflows or underflows. Here nothing can, so the tests and the branch of a division are saved.
Expr whole_over_constant(Expr a, Expr b) {
  const double divisor = to_double(b->literal);
  Builder& builder = a.builder();
  const Expr reciprocal =
      builder.constant(a.dtype() == DType::F32 ? 1 / static_cast<float>(divisor) : 1 / divisor, a.dtype());
  const Expr estimate = a * reciprocal;
  const Expr rest = math("fma", {estimate, builder.constant(-divisor, a.dtype()), a});
  return math("fma", {rest, reciprocal, estimate});
}

// Forms that take fewer instructions than CUDA's own.
Expr shortened(Op op, Expr a, Expr b) {
  if (op == Op::Erf && a.dtype() == DType::F32) return prelude_call("short_erf", {a}, DType::F32);
  if (op == Op::Exp && a.dtype() == DType::F64) return prelude_call("straight_exp", {a}, DType::F64);
  return op == Op::Divide && is_whole_over_constant(a, b) ? whole_over_constant(a, b) : Expr();
}

}  // namespace

Expr pivot_magnitude(const Number& x) {
  const Expr real = math("fabs", {x.real()});
  return is_complex(x.dtype) ? real + math("fabs", {x.imaginary()}) : real;
}

bool is_whole_over_constant(Expr a, Expr b) {
  if (a->code != Code::Convert || !is_integer(a->operands[0]->type.element) || b->code != Code::Constant) return false;
  const double divisor = to_double(b->literal);
  return std::isnormal(divisor) && std::abs(std::ilogb(divisor)) <= 32;
}

Expr floor_quotient(Expr a, Expr b) {
  const Expr divisor = safe_divisor(b);
  if (!is_signed(a.dtype())) return select(equal(b, 0), 0, a / divisor);
  const Expr quotient = a / divisor - convert(rounded_up(a % divisor, divisor), a.dtype());
  return select(equal(b, 0), 0, select(equal(b, -1), wrapping_negative(a), quotient));
}

Expr floor_remainder(Expr a, Expr b) {
  const Expr rest = a % safe_divisor(b);
  return is_signed(a.dtype()) ? rest + select(rounded_up(rest, b), b, 0) : rest;
}

Number lower_elementwise(Op op, DType dtype, std::span<const Number> operands, Processor processor) {
  if (op == Op::Cast) return cast(operands[0], dtype, processor);
  if (op == Op::Where) return select(operands[0].real(), operands[1], operands[2]);
  const DType working = operands[0].dtype;
  if (is_complex(working)) return lower_complex(op, dtype, operands);
  const Expr a = operands.front().real();
  const Expr b = operands.back().real();
  if (op == Op::Complex) return {dtype, {a, b}};
  if (op == Op::Nextafter && is_half(dtype)) return {dtype, {next_half(a, b, dtype, processor)}};
  if (op == Op::Rsqrt) return {dtype, {processor == Processor::Gpu ? math("rsqrt", {a}) : 1 / math("sqrt", {a})}};
  if (const Expr shorter = processor == Processor::Gpu ? shortened(op, a, b) : Expr()) return {dtype, {shorter}};
  const Expr special = is_float(working)     ? on_floats(op, a, b)
                       : is_integer(working) ? on_integers(op, a, b, processor)
                                             : on_bools(op, a, b);
  return {dtype, {special ? special : on_any_real(op, a, b)}};
}

}  // namespace ingot::codegen
