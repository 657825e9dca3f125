// Transforms, against their definition.
#include <catch2/generators/catch_generators.hpp>
#include <numbers>
#include <numeric>

#include "tests/runtime/numbers.h"

namespace ingot::testing {
namespace {

int64_t product(const Words& sizes, size_t first = 0) {
  return std::accumulate(sizes.begin() + first, sizes.end(), int64_t{1}, std::multiplies());
}

// Along every axis but the first and the last.
Numbers forward_dft(Numbers x, const Words& sizes) {
  for (size_t axis = 1; axis + 1 < sizes.size(); ++axis) {
    const int64_t n = sizes[axis], stride = product(sizes, axis + 1);
    Numbers roots(n), y(x.size());
    for (int64_t j = 0; j < n; ++j) roots[j] = std::polar(1., -2 * std::numbers::pi * j / n);
    for (int64_t i = 0; i < std::ssize(x); ++i)
      for (int64_t j = 0, k = i / stride % n; j < n; ++j) y[i] += x[i + (j - k) * stride] * roots[j * k % n];
    x = std::move(y);
  }
  return x;
}

Numbers first_half(const Numbers& spectrum, const Words& sizes) {
  const int64_t inner = sizes.back(), n = sizes.end()[-2];
  Numbers half;
  for (int64_t i = 0; i < std::ssize(spectrum); ++i)
    if (i / inner % n <= n / 2) half.push_back(spectrum[i]);
  return half;
}

// Both arrays start `offset` elements into their memory.
Numbers transform(Context& context, int64_t kind, int64_t dtype, const Words& sizes, const Numbers& input,
                  int64_t output_count, int64_t offset) {
  const int64_t from = kind == INGOT_FFT_REAL_FORWARD ? real_type(dtype) : dtype;
  const int64_t to = kind == INGOT_FFT_REAL_INVERSE ? real_type(dtype) : dtype;
  const auto place = [&](Numbers numbers, int64_t type) {
    numbers.insert(numbers.begin(), offset, 0);
    return upload(context, numbers, type) + offset * (type % 256 / 8);
  };
  const int64_t x = place(input, from), y = place(Numbers(output_count, NAN), to);
  const Numbers before = download(context, x, std::ssize(input), from);
  context.run([&](const Call& call) {
    return call.runtime.fft(call.context, kind, dtype, std::ssize(sizes), sizes.data(), x, y);
  });
  if (kind != INGOT_FFT_REAL_INVERSE) CHECK((download(context, x, std::ssize(input), from) == before));
  return download(context, y, output_count, to);
}

void check_both_ways(Context& context, int64_t dtype, const Words& sizes, bool is_real, int64_t offset) {
  const Numbers signal = random_numbers(product(sizes), is_real ? f64 : c128), whole = forward_dft(signal, sizes);
  const Numbers spectrum = is_real ? first_half(whole, sizes) : whole;
  Numbers scaled = signal;
  for (Number& x : scaled) x *= product(sizes, 1) / sizes.back();  // NOLINT(bugprone-integer-division)
  const int64_t forward = is_real ? INGOT_FFT_REAL_FORWARD : INGOT_FFT_FORWARD;
  const int64_t inverse = is_real ? INGOT_FFT_REAL_INVERSE : INGOT_FFT_INVERSE;
  CAPTURE(dtype, sizes, is_real, offset);
  CHECK(relative_error(transform(context, forward, dtype, sizes, signal, std::ssize(spectrum), offset), spectrum) <
        tolerance(dtype));
  CHECK(relative_error(transform(context, inverse, dtype, sizes, spectrum, std::ssize(signal), offset), scaled) <
        tolerance(dtype));
}

TEST_CASE("transforms of every rank, layout and alignment", "[fft]") {
  Context context(GENERATE(kDLCPU, kDLCUDA), 3);
  const Words shapes[] = {{1, 1, 1},    {3, 1, 1},       {1, 2, 1},       {3, 16, 1},     {3, 15, 1},   {2, 131, 1},
                          {1, 12, 5},   {1, 7, 2},       {3, 4, 6, 1},    {2, 6, 5, 1},   {1, 4, 5, 3}, {2, 1, 6, 1},
                          {2, 6, 1, 1}, {2, 3, 4, 5, 1}, {1, 5, 3, 4, 2}, {2, 3, 1, 4, 1}};
  for (const Words& sizes : shapes)
    for (int64_t dtype : {c64, c128})
      for (bool is_real : {false, true})
        for (int64_t offset : {0, 1}) check_both_ways(context, dtype, sizes, is_real, offset);
}

TEST_CASE("a large batch of transforms may end with a smaller share", "[fft]") {
  Context context(GENERATE(kDLCPU, kDLCUDA), 3);
  for (const Words& sizes : {Words{11'001, 3, 1}, Words{1, 3, 11'001}, Words{41, 21, 170, 1}})
    check_both_ways(context, c64, sizes, true, 0);
}

TEST_CASE("long real transforms keep their input, and come back", "[fft]") {
  Context context(GENERATE(kDLCPU, kDLCUDA));
  for (const Words& sizes :
       {Words{3, 6000, 1}, {2, 8192, 1}, {1, 16'384, 1}, {3, 4099, 1}, {1, 96, 128, 1}, {1, 64, 50, 3}}) {
    CAPTURE(sizes);
    Numbers signal = random_numbers(product(sizes), f32);
    const int64_t bins = std::ssize(first_half(signal, sizes)), points = product(sizes, 1) / sizes.back();
    const Numbers spectrum = transform(context, INGOT_FFT_REAL_FORWARD, c64, sizes, signal, bins, 0);
    const Numbers back = transform(context, INGOT_FFT_REAL_INVERSE, c64, sizes, spectrum, std::ssize(signal), 1);
    for (Number& x : signal) x *= points;
    CHECK(relative_error(back, signal) < tolerance(c64));
  }
}

TEST_CASE("an empty transform touches nothing, and one that is impossible is refused", "[fft]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  Context context(device);
  Module f(device);
  const auto status = [&](int64_t dtype, const Words& sizes) {
    f.run = [&](const Call& call) {
      return call.runtime.fft(call.context, INGOT_FFT_FORWARD, dtype, std::ssize(sizes), sizes.data(), 0, 16);
    };
    return context.call(f);
  };
  for (const Words& sizes : {Words{0, 4, 1}, Words{2, 0, 1}, Words{1, 4, 0}, Words{2, 4, 0, 1}})
    CHECK(status(c64, sizes) == INGOT_OK);
  CHECK(status(f32, {1, 4, 1}) == INGOT_INTERNAL_ERROR);
  CHECK(status(c64, {2, 4, 2}) == INGOT_INTERNAL_ERROR);
  CHECK(status(c64, {1, 2, 2, 2, 2, 1}) == INGOT_INTERNAL_ERROR);
}

}  // namespace
}  // namespace ingot::testing
