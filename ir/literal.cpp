#include "ir/literal.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/diagnostic.h"

namespace ingot {
namespace {

static_assert(std::endian::native == std::endian::little, "integers are read and written by their low bytes");

constexpr double infinity = std::numeric_limits<double>::infinity();

// f16 and bf16 differ only in where the exponent ends.
struct HalfFormat {
  explicit HalfFormat(DType dtype) : fraction_bits(dtype == DType::F16 ? 10 : 7) {}
  int fraction_bits;
  int special_exponent = (1 << (15 - fraction_bits)) - 1;
  int bias = special_exponent / 2;

  uint16_t encode(double value) const {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    const int infinite = special_exponent << fraction_bits;
    if (std::isnan(value)) return sign | infinite | 1 << (fraction_bits - 1);
    if (std::isinf(value)) return sign | infinite;
    const int exponent = std::max(std::ilogb(value), 1 - bias);
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)));
    return sign | std::min(((exponent + bias - 1) << fraction_bits) + steps, infinite);
  }

  double decode(uint16_t bits) const {
    const int exponent = (bits & 0x7FFF) >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    const int leading_one = exponent == 0 ? 0 : 1 << fraction_bits;
    double magnitude = std::ldexp(leading_one + fraction, std::max(exponent, 1) - bias - fraction_bits);
    if (exponent == special_exponent) magnitude = fraction == 0 ? infinity : std::numeric_limits<double>::quiet_NaN();
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }
};

double round_to(double value, DType dtype) {
  if (is_half(dtype)) return HalfFormat(dtype).decode(HalfFormat(dtype).encode(value));
  return dtype == DType::F32 ? static_cast<float>(value) : value;
}

Integer wrap(Integer value, DType dtype) {
  const Integer modulus = Integer{1} << bit_size(dtype);
  const Integer low_bits = value & (modulus - 1);
  return low_bits > highest(dtype) ? low_bits - modulus : low_bits;
}

Integer saturate(double value, DType dtype) {
  if (std::isnan(value)) return 0;
  return std::clamp(static_cast<Integer>(std::clamp(value, -0x1p64, 0x1p64)), lowest(dtype), highest(dtype));
}

std::string spell_float(double value, DType dtype) {
  if (std::isnan(value)) return "np.nan";
  if (std::isinf(value)) return value > 0 ? "np.inf" : "-np.inf";
  const std::string digits = dtype == DType::F64 ? text("{}", value) : text("{}", static_cast<float>(value));
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

template <class T>
T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

double read_float(const std::byte* from, DType dtype) {
  if (is_half(dtype)) return HalfFormat(dtype).decode(read<uint16_t>(from));
  return dtype == DType::F32 ? read<float>(from) : read<double>(from);
}

void write_float(std::byte* to, double value, DType dtype) {
  auto bits = std::bit_cast<uint64_t>(value);
  if (dtype == DType::F32) bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  if (is_half(dtype)) bits = HalfFormat(dtype).encode(value);
  std::memcpy(to, &bits, byte_size(dtype));
}

}  // namespace

Integer lowest(DType integer_dtype) { return is_signed(integer_dtype) ? -highest(integer_dtype) - 1 : 0; }

Integer highest(DType integer_dtype) {
  if (integer_dtype == DType::Bool) return 1;
  return (Integer{1} << (bit_size(integer_dtype) - (is_signed(integer_dtype) ? 1 : 0))) - 1;
}

std::complex<double> to_complex(const Literal& value) {
  if (const auto* whole = std::get_if<Integer>(&value)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::get<std::complex<double>>(value);
}

Literal convert(const Literal& value, DType dtype) {
  const auto* whole = std::get_if<Integer>(&value);
  const std::complex<double> z = to_complex(value);
  if (dtype == DType::Bool) return Integer{z != 0.0 ? 1 : 0};
  if (is_integer(dtype)) return whole ? wrap(*whole, dtype) : saturate(z.real(), dtype);
  const DType part = real_dtype(dtype);
  // Going through double would round twice.
  const double real = whole && part == DType::F32 ? static_cast<float>(*whole) : round_to(z.real(), part);
  if (is_float(dtype)) return real;
  return std::complex(real, round_to(z.imag(), part));
}

bool identical(const Literal& a, const Literal& b) {
  if (a.index() != b.index() || std::holds_alternative<Integer>(a)) return a == b;
  const auto same_bits = [](double x, double y) { return std::bit_cast<uint64_t>(x) == std::bit_cast<uint64_t>(y); };
  return same_bits(to_complex(a).real(), to_complex(b).real()) && same_bits(to_complex(a).imag(), to_complex(b).imag());
}

std::string decimal(Integer value) { return text("{}", value); }

std::string spell(const Literal& value, DType dtype) {
  if (dtype == DType::Bool) return to_double(value) != 0 ? "True" : "False";
  if (is_integer(dtype)) return decimal(std::get<Integer>(value));
  const std::complex<double> z = to_complex(value);
  if (is_float(dtype)) return spell_float(z.real(), dtype);
  return text("complex({}, {})", spell_float(z.real(), real_dtype(dtype)), spell_float(z.imag(), real_dtype(dtype)));
}

Array Array::zeros(DType dtype, std::vector<int64_t> shape) {
  int64_t size = std::ranges::count(shape, 0) > 0 ? 0 : byte_size(dtype);
  for (const int64_t extent : shape)
    if (extent < 0 || __builtin_mul_overflow(size, extent, &size))
      throw Error("an array of shape ({}) is too large to exist", join(shape));
  return {dtype, std::move(shape), std::vector<std::byte>(size)};
}

Literal Array::get(int64_t flat_index) const {
  const std::byte* element = bytes.data() + flat_index * byte_size(dtype);
  const DType part = real_dtype(dtype);
  if (is_complex(dtype)) return std::complex(read_float(element, part), read_float(element + byte_size(part), part));
  if (is_float(dtype)) return read_float(element, dtype);
  Integer bits = 0;
  std::memcpy(&bits, element, byte_size(dtype));
  return convert(bits, dtype);
}

void Array::set(int64_t flat_index, const Literal& value) {
  std::byte* element = bytes.data() + flat_index * byte_size(dtype);
  const Literal converted = convert(value, dtype);
  if (const auto* whole = std::get_if<Integer>(&converted)) {
    std::memcpy(element, whole, byte_size(dtype));
    return;
  }
  const DType part = real_dtype(dtype);
  write_float(element, to_complex(converted).real(), part);
  if (is_complex(dtype)) write_float(element + byte_size(part), to_complex(converted).imag(), part);
}

Array Array::as(DType other) const {
  Array converted = zeros(other, shape);
  for (int64_t i = 0, end = count(); i < end; ++i) converted.set(i, get(i));
  return converted;
}

}  // namespace ingot
