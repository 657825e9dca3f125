#include "compiler/cli/random_array.h"

#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

namespace ingot::cli {
namespace {

// Math libraries differ in their last bits, and + - * / do not. Good to ten digits.
double portable_log(double x) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent) * std::numbers::sqrt2;
  const double z = (fraction - 1) / (fraction + 1);
  const double w = z * z;
  const double atanh = z * (1 + w * (1. / 3 + w * (1. / 5 + w * (1. / 7 + w * (1. / 9 + w * (1. / 11))))));
  return 2 * atanh + (exponent - 0.5) * std::numbers::ln2;
}

class Generator {
 public:
  explicit Generator(std::string_view seed) {
    for (const unsigned char byte : seed) state_ = bits() + byte;
  }

  // SplitMix64.
  uint64_t bits() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  // Marsaglia's polar method, which gives two at a time.
  double normal() {
    if (std::exchange(has_spare_, !has_spare_)) return spare_;
    for (;;) {
      const uint64_t pair = bits();
      const double x = (static_cast<int32_t>(pair) + 0.5) * 0x1p-31;
      const double y = (static_cast<int32_t>(pair >> 32) + 0.5) * 0x1p-31;
      const double square = x * x + y * y;
      if (square > 1 - 1e-9) continue;  // nearer 1, the logarithm's error could change its sign
      const double factor = std::sqrt(-2 * portable_log(square) / square);
      spare_ = y * factor;
      return x * factor;
    }
  }

 private:
  uint64_t state_ = 0;
  double spare_ = 0;
  bool has_spare_ = false;
};

template <class Float>
void fill_normal(Array& array, Generator& generator) {
  for (size_t offset = 0; offset < array.bytes.size(); offset += sizeof(Float)) {
    const auto value = static_cast<Float>(generator.normal());
    std::memcpy(&array.bytes[offset], &value, sizeof value);
  }
}

void fill_digits(Array& array, Generator& generator) {
  const int64_t low = is_signed(array.dtype) ? -9 : 0;
  const int64_t choices = array.dtype == DType::Bool ? 2 : 10 - low;
  const size_t width = byte_size(array.dtype);
  for (size_t offset = 0; offset < array.bytes.size(); offset += width) {
    const int64_t value = low + (static_cast<int64_t>(generator.bits() >> 32) * choices >> 32);
    std::memcpy(&array.bytes[offset], &value, width);
  }
}

}  // namespace

Array random_array(std::string_view seed, DType dtype, std::vector<int64_t> shape) {
  if (is_half(dtype)) return random_array(seed, DType::F32, std::move(shape)).as(dtype);
  Array array = Array::zeros(dtype, std::move(shape));
  Generator generator(seed);
  if (!is_inexact(dtype))
    fill_digits(array, generator);
  else if (real_dtype(dtype) == DType::F32)
    fill_normal<float>(array, generator);
  else
    fill_normal<double>(array, generator);
  return array;
}

}  // namespace ingot::cli
