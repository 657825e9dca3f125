// Sorts, against std::stable_sort. The lengths lie on both sides of each change of method.
#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/runtime/application.h"

namespace ingot::testing {
namespace {

template <class T>
constexpr int64_t dtype_of = INGOT_DTYPE(std::is_floating_point_v<T> ? kDLFloat
                                         : std::is_signed_v<T>       ? kDLInt
                                                                     : kDLUInt,
                                         8 * sizeof(T));

// Any bits, extremes, and many that tie or nearly do.
template <class T>
std::vector<T> random_keys(int64_t count) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  const std::vector<T> extremes{Limits::lowest(), Limits::max(), Limits::infinity(), Limits::quiet_NaN(), 0, 1};
  std::mt19937_64 random(count);
  std::vector<T> keys(count);
  for (T& key : keys) {
    const auto bits = static_cast<Bits>(random());
    const Bits sign = static_cast<Bits>(random() % 2) << (8 * sizeof(T) - 1);
    const Bits choices[] = {bits, bits % 7, std::bit_cast<Bits>(extremes[bits % extremes.size()]) ^ sign};
    key = std::bit_cast<T>(choices[random() % 3]);
  }
  return keys;
}

template <class T>
Words expected_positions(const std::vector<T>& keys, int64_t length) {
  Words positions(keys.size());
  for (int64_t first = 0; first < std::ssize(keys); first += length) {
    int64_t* const row = &positions[first];
    const T* const key = &keys[first];
    std::iota(row, row + length, 0);
    std::stable_sort(row, row + length, [&](int64_t i, int64_t j) {
      return key[i] < key[j] || (!std::isnan(key[i]) && std::isnan(key[j]));
    });
  }
  return positions;
}

template <class T>
struct Sorting {
  Sorting(Context& context, std::vector<T> given, int64_t rows, int64_t length)
      : context(context), keys(std::move(given)), rows(rows), length(length) {}

  void call() {
    context.run([&](const Call& call) {
      return call.runtime.argsort(call.context, dtype_of<T>, rows, length, device_keys, positions, scratch);
    });
  }
  bool is_done() { return context.download<int64_t>(positions, keys.size()) == expected_positions(keys, length); }

  Context& context;
  std::vector<T> keys;
  int64_t rows, length;
  int64_t device_keys = context.upload(keys), positions = context.upload(Words(keys.size(), -1)),
          scratch = context.upload(Words(keys.size(), -1));
};

TEMPLATE_TEST_CASE("a sort is stable, with NaN last and zeros alike", "[sort]", float, double, int32_t, uint32_t,
                   int64_t, uint64_t) {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  Context context(device, 3);
  std::vector<std::pair<int64_t, int64_t>> shapes{{0, 5},    {5, 0},    {3, 1},    {1100, 2},  {7, 3},
                                                  {300, 8},  {5, 9},    {3, 127},  {17, 128},  {3, 1000},
                                                  {2, 2048}, {2, 2049}, {2, 4096}, {1, 10'500}};
  for (int64_t length = 2; length <= 129 && device == kDLCPU; ++length) shapes.emplace_back(11, length);
  if (device == kDLCPU || !is_emulated()) shapes.insert(shapes.end(), {{1, 150'001}, {301, 130}});
  for (const auto& [rows, length] : shapes) {
    CAPTURE(device, rows, length);
    Sorting sorting(context, random_keys<TestType>(rows * length), rows, length);
    sorting.call();
    CHECK(sorting.is_done());
  }
}

TEMPLATE_TEST_CASE("runs that do not interleave are merged", "[sort]", float, int64_t) {
  Context context(GENERATE(kDLCPU, kDLCUDA));
  constexpr int64_t length = 6500;
  std::vector<TestType> keys;
  for (int slope : {1, 0, -1})
    for (int i = 0; i < length; ++i) keys.push_back(static_cast<TestType>(slope * i));
  Sorting sorting(context, keys, 3, length);
  sorting.call();
  CHECK(sorting.is_done());
}

TEST_CASE("the caller's graph can sort, with no memory of the context's", "[sort][capture][cuda]") {
  const CurrentGpu current;
  const Stream stream;
  Allocator allocator(kDLCUDA);
  Context context(kDLCUDA, 0, stream, allocator);
  Sorting(context, random_keys<float>(2100), 1, 2100).call();  // loads the kernels
  Sorting sorting(context, random_keys<float>(3000), 1, 3000);
  const Graph graph(stream, [&] { sorting.call(); });
  context.require_ok(ingot_context_release_caches(context));
  CHECK_FALSE(sorting.is_done());
  graph.replay();
  CHECK(sorting.is_done());
}

}  // namespace
}  // namespace ingot::testing
