#include "ir/literal.h"

#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <cstring>

#include "ir/diagnostic.h"

namespace ingot {
namespace {

using enum DType;

double decode(uint16_t bits, DType dtype) {
  Array array = Array::zeros(dtype, {});
  std::memcpy(array.bytes.data(), &bits, sizeof bits);
  return to_double(array.get(0));
}

uint16_t encode(double value, DType dtype) {
  Array array = Array::zeros(dtype, {});
  array.set(0, value);
  uint16_t bits = 0;
  std::memcpy(&bits, array.bytes.data(), sizeof bits);
  return bits;
}

// Moved into an f32's fields, the bits of an f16 lack only the difference between the two exponent biases.
double value_by_way_of_f32(uint32_t bits, DType dtype) {
  if (dtype == BF16) return std::bit_cast<float>(bits << 16);
  const uint32_t special = (bits & 0x7C00) == 0x7C00 ? 0x7F800000 : 0;
  return std::bit_cast<float>((bits & 0x8000) << 16 | special | (bits & 0x7FFF) << 13) * 0x1p112;
}

TEST_CASE("every half-precision bit pattern has its value and comes back", "[literal]") {
  const DType dtype = GENERATE(F16, BF16);
  std::vector<int> wrong;
  for (int bits = 0; bits <= 0xFFFF; ++bits) {
    const double value = decode(bits, dtype);
    const double expected = value_by_way_of_f32(bits, dtype);
    const bool is_right = std::isnan(expected) ? std::isnan(value) && std::isnan(decode(encode(value, dtype), dtype))
                                               : identical(value, expected) && encode(value, dtype) == bits;
    if (!is_right) wrong.push_back(bits);
  }
  CAPTURE(wrong);
  CHECK(wrong.empty());
}

TEST_CASE("half precision rounds to nearest, and ties to even", "[literal]") {
  const DType dtype = GENERATE(F16, BF16);
  std::vector<int> wrong;
  for (int bits = 0; std::isfinite(decode(bits, dtype)); ++bits) {
    const double below = decode(bits, dtype);
    double above = decode(bits + 1, dtype);
    if (std::isinf(above)) above = 2 * below - decode(bits - 1, dtype);
    const double tie = (below + above) / 2;
    if (encode(std::nextafter(tie, below), dtype) != bits || encode(std::nextafter(tie, above), dtype) != bits + 1 ||
        encode(tie, dtype) != bits + bits % 2 || encode(-tie, dtype) != 0x8000 + bits + bits % 2)
      wrong.push_back(bits);
  }
  CAPTURE(wrong);
  CHECK(wrong.empty());
  CHECK(std::isinf(decode(encode(1e308, dtype), dtype)));
  CHECK(encode(5e-324, dtype) == 0);
}

std::string converted(const Literal& value, DType dtype) { return spell(convert(value, dtype), dtype); }

TEST_CASE("casts wrap integers, and truncate and saturate floats", "[literal]") {
  CHECK(converted(Integer{200}, I8) == "-56");
  CHECK(converted(Integer{-1}, U64) == "18446744073709551615");
  CHECK(converted(-2.9, I32) == "-2");
  CHECK(converted(1e30, I16) == "32767");
  CHECK(converted(Integer{256}, Bool) == "True");
  CHECK(converted(std::complex(0.0, 1.0), Bool) == "True");
}

TEST_CASE("an integer is rounded to f32 once", "[literal]") {
  const Integer just_above_a_tie = (Integer{1} << 60) + (Integer{1} << 36) + 1;
  CHECK(to_double(convert(just_above_a_tie, F32)) == 0x1p60 + 0x1p37);
}

TEST_CASE("numbers are spelt as Python source", "[literal]") {
  CHECK(converted(0.1, F32) == "0.1");
  CHECK(converted(Integer{3}, F64) == "3.0");
  CHECK(converted(-0.0, F64) == "-0.0");
  CHECK(converted(-1e39, F32) == "-np.inf");
  CHECK(converted(std::complex(1.0, -2.5), C64) == "complex(1.0, -2.5)");
}

TEST_CASE("identity tells zeros and kinds apart, but not a NaN from itself", "[literal]") {
  CHECK_FALSE(identical(0.0, -0.0));
  CHECK_FALSE(identical(Integer{1}, 1.0));
  CHECK(identical(std::nan(""), std::nan("")));
}

TEST_CASE("an array of any type holds what was put in it", "[literal]") {
  for (const DType dtype : all_dtypes()) {
    Array array = Array::zeros(dtype, {3});
    array.set(1, Integer{-3});
    CHECK(identical(array.get(1), convert(Integer{-3}, dtype)));
    CHECK(to_double(array.get(0)) == 0);
    CHECK(to_double(array.get(2)) == 0);
  }
  CHECK_THROWS_AS(Array::zeros(F32, {int64_t{1} << 40, int64_t{1} << 40}), Error);
}

}  // namespace
}  // namespace ingot
