#include "tests/runtime/numbers.h"

#include <random>

#include "tests/emulator/device/half.h"

namespace ingot::testing {
namespace {

std::vector<uint8_t> encode(const std::vector<Number>& numbers, int64_t dtype) {
  std::vector<uint8_t> bytes;
  const auto add = [&](auto value) {
    const auto* first = reinterpret_cast<const uint8_t*>(&value);
    for (size_t i = 0; i < sizeof value; ++i) bytes.push_back(first[i]);
  };
  for (Number z : numbers) switch (dtype) {
      case f16: add(emulator::f32_to_f16(z.real())); break;
      case bf16: add(emulator::f32_to_bf16(z.real())); break;
      case f32: add(static_cast<float>(z.real())); break;
      case f64: add(z.real()); break;
      case c64: add(std::complex<float>(z)); break;
      default: add(z);
    }
  return bytes;
}

Number decode(const uint8_t* bytes, int64_t dtype) {
  switch (dtype) {
    case f16: return emulator::f16_to_f32(*reinterpret_cast<const uint16_t*>(bytes));
    case bf16: return emulator::bf16_to_f32(*reinterpret_cast<const uint16_t*>(bytes));
    case f32: return *reinterpret_cast<const float*>(bytes);
    case f64: return *reinterpret_cast<const double*>(bytes);
    case c64: return *reinterpret_cast<const std::complex<float>*>(bytes);
    default: return *reinterpret_cast<const Number*>(bytes);
  }
}

}  // namespace

Numbers random_numbers(int64_t count, int64_t dtype) {
  std::mt19937 random(count);
  const auto part = [&] { return static_cast<double>(random() >> 8) * 0x1p-23 - 1; };
  Numbers numbers(count);
  for (Number& number : numbers) number = {part(), is_complex(dtype) ? part() : 0};
  return numbers;
}

double relative_error(const Numbers& found, const Numbers& expected) {
  if (found.size() != expected.size()) return INFINITY;
  double error = 0, size = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    error += std::norm(found[i] - expected[i]);
    size += std::norm(expected[i]);
  }
  return std::sqrt(size == 0 ? error : error / size);
}

int64_t upload(Context& context, const Numbers& numbers, int64_t dtype) {
  return context.upload(encode(numbers, dtype));
}

Numbers download(Context& context, int64_t address, int64_t count, int64_t dtype) {
  const int64_t element_bytes = dtype % 256 / 8;
  const std::vector<uint8_t> bytes = context.download<uint8_t>(address, count * element_bytes);
  Numbers numbers(count);
  for (int64_t i = 0; i < count; ++i) numbers[i] = decode(&bytes[i * element_bytes], dtype);
  return numbers;
}

}  // namespace ingot::testing
