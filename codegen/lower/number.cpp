#include "codegen/lower/number.h"

namespace ingot::codegen {
namespace {

constexpr unsigned f32_infinity = 0x7F800000;
constexpr unsigned f16_infinity = 0x7C00;
constexpr int extra_fraction_bits = 13;  // that f32 has over f16
constexpr unsigned bias_difference = 127 - 15;

// Scaling by a power of two moves the exponent's bias, and normalises subnormals on the way.
Expr f16_to_f32(Expr bits) {
  const Expr shifted = (bits & 0x7FFF) << extra_fraction_bits;
  const Expr magnitude =
      select(equal(bits & f16_infinity, f16_infinity), shifted | f32_infinity, bitcast(bitcast(shifted) * 0x1p112));
  return bitcast(magnitude | (bits & 0x8000) << 16);
}

// To nearest, and to even on a tie.
Expr drop_low_bits(Expr bits, int count) { return (bits + ((1 << (count - 1)) - 1) + (bits >> count & 1)) >> count; }

Expr f32_to_f16(Expr x) {
  const Expr magnitude = bitcast(x) & 0x7FFFFFFF;
  const Expr normal = drop_low_bits(magnitude - (bias_difference << 23), extra_fraction_bits);
  // The last place of 0.5 is that of f16's subnormals, so this sum rounds as needed.
  const Expr subnormal = bitcast(bitcast(magnitude) + 0.5) - 0x3F000000;
  const Expr finite = select(bitcast(magnitude) < 0x1p-14, subnormal, minimum(normal, f16_infinity));
  return select(is_nan(x), 0x7E00, finite) | (bitcast(x) >> 16 & 0x8000);
}

// Rounding to odd loses nothing that a second rounding, to fewer bits, would need.
Expr to_f32_for_rounding(Expr x) {
  if (x.dtype() == DType::F32 || byte_size(x.dtype()) <= 2) return convert(x, DType::F32);
  x = convert(x, DType::F64);
  const Expr nearest = convert(x, DType::F32);
  const Expr back = convert(nearest, DType::F64);
  const Expr towards_zero = bitcast(nearest) - convert(math("fabs", {back}) > math("fabs", {x}), DType::U32);
  return select(equal(back, x), nearest, bitcast(towards_zero | 1));
}

const char* widening_of(DType half) { return half == DType::F16 ? "f16_to_f32" : "bf16_to_f32"; }

}  // namespace

Expr prelude_call(const char* function, const std::vector<Expr>& arguments, DType result) {
  return arguments[0].builder().add(scalar::Code::Math, {result}, arguments, {.text = function});
}

DType held_dtype(DType dtype) { return is_half(dtype) ? DType::F32 : real_dtype(dtype); }

DType stored_dtype(DType dtype) {
  if (dtype == DType::Bool) return DType::U8;
  return is_half(dtype) ? DType::U16 : real_dtype(dtype);
}

Number make_constant(Builder& builder, const Literal& value, DType dtype) {
  Number number{dtype, {builder.constant(value, held_dtype(dtype))}};
  if (is_complex(dtype)) number.parts.push_back(builder.constant(to_complex(value).imag(), held_dtype(dtype)));
  return number;
}

Expr from_memory(Expr stored, DType dtype, Processor processor) {
  if (!is_half(dtype)) return convert(stored, held_dtype(dtype));
  if (processor == Processor::Gpu) return prelude_call(widening_of(dtype), {stored}, DType::F32);
  const Expr bits = convert(stored, DType::U32);
  return dtype == DType::BF16 ? bitcast(bits << 16) : f16_to_f32(bits);
}

Expr to_memory(Expr held, DType dtype, Processor processor) {
  if (is_half(dtype) && processor == Processor::Gpu) {
    // NVRTC cannot see that rounding a half again changes nothing.
    if (held->code == scalar::Code::Math && held->text == widening_of(dtype)) return held.operand(0);
    return prelude_call(dtype == DType::F16 ? "f32_to_f16" : "f32_to_bf16", {held}, DType::U16);
  }
  if (dtype == DType::F16) held = f32_to_f16(held);
  if (dtype == DType::BF16) held = select(is_nan(held), bitcast(held) >> 16 | 0x40, drop_low_bits(bitcast(held), 16));
  return convert(held, stored_dtype(dtype));
}

Expr rounded(Expr held, DType dtype, Processor processor) {
  return is_half(dtype) ? from_memory(to_memory(held, dtype, processor), dtype, processor) : held;
}

Number cast(const Number& x, DType dtype, Processor processor) {
  if (dtype == DType::Bool && is_complex(x.dtype))
    return {dtype, {not_equal(x.real(), 0) | not_equal(x.imaginary(), 0)}};
  const Expr real = rounded(x.real(), x.dtype, processor);
  if (x.dtype == dtype && is_half(dtype)) return {dtype, {real}};
  if (is_half(dtype)) return {dtype, {rounded(to_f32_for_rounding(real), dtype, processor)}};
  Number result{dtype, {convert(real, held_dtype(dtype))}};
  if (is_complex(dtype))
    result.parts.push_back(is_complex(x.dtype) ? convert(x.imaginary(), held_dtype(dtype))
                                               : real.builder().constant(0.0, held_dtype(dtype)));
  return result;
}

Number select(Expr condition, const Number& a, const Number& b) {
  Number chosen = a;
  for (size_t i = 0; i < a.parts.size(); ++i) chosen.parts[i] = select(condition, a.parts[i], b.parts[i]);
  return chosen;
}

}  // namespace ingot::codegen
