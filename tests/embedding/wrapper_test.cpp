#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <ingot/ingot.hpp>
#include <optional>

#include "operations.h"

namespace {

using Catch::Matchers::ContainsSubstring;
using Floats = std::vector<float>;

template <class Action>
ingot::Error error_of(Action action) {
  try {
    action();
  } catch (const ingot::Error& error) {
    return error;
  }
  return {INGOT_OK, "nothing was thrown"};
}

template <class T>
constexpr bool has_dtype(DLDataTypeCode code, int bits) {
  return ingot::dtype_of<T>.code == code && ingot::dtype_of<T>.bits == bits && ingot::dtype_of<T>.lanes == 1;
}

static_assert(has_dtype<const float>(kDLFloat, 32) && has_dtype<bool>(kDLBool, 8) && has_dtype<int16_t>(kDLInt, 16) &&
              has_dtype<unsigned long long>(kDLUInt, 64) && has_dtype<std::complex<double>>(kDLComplex, 128) &&
              has_dtype<ingot::BFloat16>(kDLBfloat, 16));
static_assert(!std::is_copy_constructible_v<ingot::Context> && !std::is_copy_constructible_v<ingot::Buffer<float>>);

}  // namespace

TEST_CASE("typed, packed and named calls agree", "[wrapper]") {
  ingot::Context context(ingot::default_device(operations_module()));
  const Floats elements{1, 2, 3, 4, 5, 6};
  const ingot::Buffer<float> a(context, {2, 3}, elements);
  const ingot::Tensor b(elements.data(), ingot::cpu, {2, 3}, {1, 2});
  ingot::Buffer<float> result(context, a.shape());

  SECTION("typed") { context.call(operations_elementwise, a, b, 2, result); }
  SECTION("packed") { context.call(operations_elementwise_entry(), a, b.get(), 2U, result); }
  SECTION("by name") { context.call(operations_module(), "elementwise", a, b, 2.0F, result); }
  CHECK(result.download() == Floats{3, 10, 21, 16, 30, 48});
}

TEST_CASE("shapes and workspace are known without data", "[wrapper]") {
  ingot::Context context(ingot::cpu);
  const ingot::Tensor a(static_cast<float*>(nullptr), ingot::cpu, {size_t{5}, 7});
  const ingot_entry* entry = operations_row_sums_entry();
  CHECK(context.result_shapes(entry, a) == std::vector<ingot::Axes>{ingot::Axes{5}});

  size_t bytes = 1;
  context.call(operations_row_sums_workspace, a, &bytes);
  CHECK(context.workspace_size(entry, a) == bytes);
  CHECK_NOTHROW(context.prepare(entry, a));
}

TEST_CASE("an exception carries the status and the location", "[wrapper]") {
  ingot::Context context(ingot::cpu);
  const ingot::Buffer<double> empty(context, {0, 3});
  const ingot::Buffer<double> result(context, {3});
  const ingot::Error located = error_of([&] { context.call(operations_column_maxima, empty, result); });
  CHECK(located.status() == INGOT_CHECK_FAILED);
  CHECK(located.file() == "operations.ingot");
  CHECK(located.line() == 15);
  CHECK(located.column() == 12);

  const ingot::Error mistyped = error_of([&] { context.call(operations_row_sums, empty, result); });
  CHECK(mistyped.status() == INGOT_INVALID_ARGUMENT);
  CHECK_THAT(mistyped.what(), ContainsSubstring("row_sums: a "));

  CHECK_THAT(error_of([&] { context.call(operations_module(), "absent"); }).what(), ContainsSubstring("'absent'"));
  CHECK(error_of([] { ingot::Context{DLDevice{kDLOpenCL, 0}}; }).status() == INGOT_INVALID_ARGUMENT);
}

TEST_CASE("sizes that make no sense are refused", "[wrapper]") {
  ingot::Context context(ingot::cpu);
  const std::vector<int> nine(9, 1);
  float element = 0;
  CHECK_THROWS_AS(ingot::Buffer<float>(context, {-1}), ingot::Error);
  CHECK_THROWS_AS(ingot::Buffer<float>(context, {int64_t{1} << 40, int64_t{1} << 40}), ingot::Error);
  CHECK_THROWS_AS(ingot::Buffer<float>(context, {3}, Floats{1, 2}), ingot::Error);
  CHECK_THROWS_AS(ingot::Axes(nine.begin(), nine.end()), ingot::Error);
  CHECK_THROWS_AS(ingot::Tensor(&element, ingot::cpu, {1, 1}, {1}), ingot::Error);
}

TEST_CASE("a copied descriptor and a moved buffer stand on their own", "[wrapper]") {
  std::optional<ingot::Context> context(ingot::cpu);
  ingot::Buffer<float> first(*context, {1, 2}, Floats{1, 2});
  const ingot::Buffer<float> second = std::move(first);
  first = ingot::Buffer<float>(*context, {}, Floats{3});
  context.reset();

  CHECK(second.tensor().get()->shape[1] == 2);
  CHECK(second.download() == Floats{1, 2});
  CHECK(first.download() == Floats{3});
}
