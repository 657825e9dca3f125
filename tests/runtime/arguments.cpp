#include <bit>
#include <random>
#include <set>

#include "tests/runtime/support.h"

namespace ingot::testing {
namespace {

// f(x: f32[m, n]) -> f32[n]
struct ColumnSums : Module {
  ColumnSums() : Module(kDLCPU, {argument("x", f32, 2)}, {argument("out0", f32, 1)}) {
    plan = [](const Call& call) {
      call.plan[INGOT_PLAN_RESULT_SIZES] = call.frame[2];
      return INGOT_OK;
    };
    run = [this](const Call& call) {
      frame.assign(call.frame, call.frame + 8);
      return INGOT_OK;
    };
  }

  Words frame;
};

TEST_CASE("a frame holds addresses, sizes and normalised strides", "[arguments]") {
  Context context(kDLCPU);
  ColumnSums f;
  float x[12], y[3];
  const auto x_words = [&](const View& view) {
    context.require_ok(context.call(f, {view, View(f32, y, {3})}));
    CHECK(Words(f.frame.begin() + 5, f.frame.end()) == Words{address(y), 3, 1});
    return Words(f.frame.begin(), f.frame.begin() + 5);
  };
  CHECK(x_words(View(f32, x, {4, 3})) == Words{address(x), 4, 3, 3, 1});
  CHECK(x_words(View(f32, x + 9, {4, 3}, {-3, 0})) == Words{address(x + 9), 4, 3, -3, 0});
  CHECK(x_words(View(f32, x, {1, 3}, {77, 2})) == Words{address(x), 1, 3, 3, 2});
  CHECK(x_words(View(f32, nullptr, {0, 3}, {5, 5})) == Words{0, 0, 3, 3, 1});
  View offset(f32, x, {2, 3});
  offset.tensor.byte_offset = 8;
  CHECK(x_words(offset)[0] == address(x + 2));
}

TEST_CASE("a bad tensor is refused by name, before anything runs", "[arguments]") {
  Context context(kDLCPU);
  ColumnSums f;
  float x[12], y[6];
  const View good(f32, x, {4, 3}), out(f32, y, {3});
  const auto with_x = [&](ingot_value value) { return context.refusal(f, {value, out}); };

  CHECK(context.refusal(f, {good}) == "f: needs 2 values (x, out0), but got 1");
  CHECK(with_x(integer(3)) == "f: x must be a tensor, but is 3");
  CHECK(with_x({INGOT_VALUE_TENSOR}) == "f: x must be a tensor, but is NULL");
  CHECK(with_x(View(f64, x, {2, 3})) == "f: x must have elements of type f32, but has f64");
  CHECK(with_x(View(f32, x, {3})) == "f: x must have rank 2, but has rank 1");
  CHECK(with_x(View(f32, x, {-1, 3})) == "f: x has the negative size -1 along axis 0");
  CHECK(with_x(View(f32, x, {INT64_MAX, 3})) == "f: x has shape [9223372036854775807, 3], which is too large");
  CHECK(with_x(View(f32, x, {2, 3}, {INT64_MIN, 1})).ends_with("along axis 0, which is too large"));
  CHECK(with_x(View(f32, nullptr, {4, 3})) == "f: x has elements, but its data is NULL");
  View odd(f32, x, {2, 3});
  odd.tensor.byte_offset = 2;
  CHECK(with_x(odd) == "f: x must be aligned to its elements' 4 bytes");
  odd.tensor.device = {kDLCUDA, 1};
  CHECK(with_x(odd) == "f: x must be on the host, but is on GPU 1");
  CHECK(context.refusal(f, {good, View(f32, y, {4})}) == "f: out0 must have shape [3], but has [4]");
  CHECK(context.refusal(f, {good, View(f32, y, {3}, {2})}).starts_with("f: out0 is a result, so it must be dense"));
  CHECK(context.refusal(f, {good, View(f32, x + 9, {3})}) == "f: out0 is written to, so it must not overlap x");
  CHECK(f.frame.empty());
}

TEST_CASE("a GPU module takes host memory only where it says so", "[arguments][cuda]") {
  Context context(kDLCUDA);
  float x[1];
  Module on_device(kDLCUDA, {argument("x", f32, 1)}), on_host(kDLCUDA, {argument("x", f32, 1, INGOT_ARGUMENT_HOST)});
  CHECK(context.refusal(on_device, {View(f32, x, {1})}) == "f: x must be on GPU 0, but is on the host");
  CHECK(context.call(on_host, {View(f32, x, {1})}) == INGOT_OK);
}

TEST_CASE("result shapes need no data", "[arguments]") {
  Context context(kDLCPU);
  ColumnSums f;
  View x(f32, nullptr, {4, 7});
  x.tensor.device = {kDLCUDA, 3};
  const ingot_value value = x;
  int64_t size = 0;
  context.require_ok(ingot_result_shapes(context, f.entry(), &value, 1, &size));
  CHECK(size == 7);
}

TEST_CASE("a scalar may widen its kind, and an integer must fit", "[arguments]") {
  Context context(kDLCPU);
  const auto pass = [&](int64_t dtype, ingot_value value) {
    Module f(kDLCPU, {argument("s", dtype, 0, INGOT_ARGUMENT_SCALAR)});
    Words frame;
    f.run = [&](const Call& call) {
      frame.assign(call.frame, call.frame + (dtype == c64 ? 2 : 1));
      return INGOT_OK;
    };
    context.call(f, {value});
    return frame;
  };
  const ingot_value huge{INGOT_VALUE_UNSIGNED, {.unsigned_integer = UINT64_MAX}};
  const ingot_value complex{INGOT_VALUE_COMPLEX, {.parts = {1, -2}}};
  const auto bits = [](double value) { return std::bit_cast<int64_t>(value); };

  CHECK(pass(i8, integer(-128)) == Words{-128});
  CHECK(pass(i8, integer(127)) == Words{127});
  CHECK(pass(u64, huge) == Words{-1});
  CHECK(pass(boolean, integer(1)) == Words{1});
  CHECK(pass(f32, integer(3)) == Words{bits(3)});
  CHECK(pass(c64, real(0.5)) == Words{bits(0.5), 0});
  CHECK(pass(c64, complex) == Words{bits(1), bits(-2)});
  CHECK(pass(i8, integer(-129)).empty());
  CHECK(pass(u64, integer(-1)).empty());
  CHECK(pass(i64, huge).empty());
  CHECK(pass(i64, real(1)).empty());
  CHECK(pass(boolean, integer(2)).empty());
  CHECK(pass(f64, complex).empty());
  CHECK(pass(i8, integer(128)).empty());
  CHECK(std::string(ingot_context_error(context)->message) == "f: s is 128, which does not fit in i8");
}

TEST_CASE("overlap is refused exactly when bytes are shared", "[arguments]") {
  Context context(kDLCPU);
  Module f(kDLCPU, {argument("a", f32, 3, INGOT_ARGUMENT_DONATED), argument("b", f64, 2)});
  alignas(8) float memory[1024];
  std::mt19937 random(1);
  const auto pick = [&](int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(random); };

  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const int64_t a_start = pick(500, 520), b_start = 2 * pick(250, 260);
    const View a(f32, memory + a_start, {pick(0, 4), pick(1, 4), pick(1, 3)},
                 {pick(-30, 30), pick(-9, 9), pick(-4, 4)});
    const View b(f64, memory + b_start, {pick(1, 3), pick(1, 3)}, {pick(-12, 12), pick(-3, 3)});
    std::set<int64_t> taken;
    for (int64_t i = 0; i < b.sizes[0]; ++i)
      for (int64_t j = 0; j < b.sizes[1]; ++j)
        for (int half : {0, 1}) taken.insert(b_start + 2 * (i * b.strides[0] + j * b.strides[1]) + half);
    bool is_distinct = true;
    for (int64_t i = 0; i < a.sizes[0]; ++i)
      for (int64_t j = 0; j < a.sizes[1]; ++j)
        for (int64_t k = 0; k < a.sizes[2]; ++k)
          is_distinct &= taken.insert(a_start + i * a.strides[0] + j * a.strides[1] + k * a.strides[2]).second;
    CAPTURE(trial);
    REQUIRE(context.call(f, {a, b}) == (is_distinct ? INGOT_OK : INGOT_INVALID_ARGUMENT));
    accepted += is_distinct;
  }
  CHECK((1000 < accepted && accepted < 4000));
}

TEST_CASE("large interleaved views do not overlap", "[arguments]") {
  Context context(kDLCPU);
  Module f(kDLCPU, {argument("a", f32, 2, INGOT_ARGUMENT_INOUT), argument("b", f32, 2)});
  float x[8];  // never read
  const int64_t rows = 1'000'000;
  CHECK(context.call(f, {View(f32, x, {rows, 4}, {8, 1}), View(f32, x + 4, {rows, 4}, {8, 1})}) == INGOT_OK);
  CHECK(context.call(f, {View(f32, x, {rows, rows}, {2 * rows, 2}), View(f32, x + 1, {rows, rows}, {2 * rows, 2})}) ==
        INGOT_OK);
}

}  // namespace
}  // namespace ingot::testing
