#include "ir/size.h"

#include <catch2/catch_test_macros.hpp>

#include "ir/diagnostic.h"

namespace ingot {
namespace {

const Size n = Size::variable("n");
const Size m = Size::variable("m");
const Size s = Size::variable("s", Interval());
const Size i = Size::index("i", n);
const Size j = Size::index("j", m);

TEST_CASE("equal polynomials have one form", "[size]") {
  CHECK((n + m) * (n - m) == n * n - m * m);
  CHECK((n + m).hash() == (m + n).hash());
  CHECK((n + 3 - n).constant() == 3);
  CHECK(min(n, m) == min(m, n));
  CHECK(degree(n * m + n) == 2);
}

TEST_CASE("constants divide as in Python", "[size]") {
  CHECK(floor_divide(-7, 2) == -4);
  CHECK(floor_divide(7, -2) == -4);
  CHECK(remainder(-7, 2) == 1);
  CHECK(remainder(7, -2) == -1);
}

TEST_CASE("a wrapped index has one distance", "[size]") {
  const auto on = [](const Size& position, int distance, const Size& period) {
    return remainder(position + remainder(distance, period), period);
  };
  CHECK(on(i + 1, -1, n) == i);
  CHECK(on(i + 3, -1, n) == on(i, 2, n));
  CHECK(on(i + 1, 2, 2 * n) == on(i, 3, 2 * n));
}

TEST_CASE("division undoes row-major flattening", "[size]") {
  CHECK(floor_divide(i * m + j, m) == i);
  CHECK(remainder(i * m + j, m) == j);
  CHECK(floor_divide(i * (m + n) + j + n, m + n) == i);
  CHECK(floor_divide(i * (m + n) + Size::index("k", n) + m, m + n) == i);
  CHECK(floor_divide(floor_divide(n, 2), 3) == floor_divide(n, 6));
  const Size flat = Size::index("flat", n * m);
  CHECK(recombine(floor_divide(flat, m) * m + remainder(flat, m)) == flat);
}

TEST_CASE("the prover knows indices, quotients and extremes", "[size]") {
  CHECK(provably_nonnegative(n * m - 1 - (i * m + j)));
  CHECK(provably_nonnegative(n - floor_divide(n, 2)));
  CHECK(provably_nonnegative(n - min(n, m)));
  CHECK(max(n, 0) == n);
  CHECK_FALSE(provably_nonnegative(n - 1));
  CHECK_FALSE(provably_nonnegative(s));
  CHECK_FALSE(provably_equal(2 * floor_divide(n, 2), n));
}

TEST_CASE("a stride is what an index is multiplied by", "[size]") {
  CHECK(stride_along(i * m + 2 * j, i) == m);
  CHECK(stride_along(j, i) == 0);
  CHECK_FALSE(stride_along(i * j, i));
  CHECK_FALSE(stride_along(floor_divide(i, 2), i));
}

TEST_CASE("sizes are spelt with the parentheses that they need", "[size]") {
  CHECK(to_string(n - m) == "n - m");
  CHECK(to_string(floor_divide(n, 2) + 1) == "n // 2 + 1");
  CHECK(to_string(floor_divide(n + 1, 2)) == "(n + 1) // 2");
  CHECK(to_string(2 * floor_divide(n, 2)) == "2 * (n // 2)");
  CHECK(to_string(-floor_divide(n, 2)) == "-(n // 2)");
}

TEST_CASE("a size that leaves 64 bits is an error", "[size]") {
  const Size most = Interval().high;
  const Size least = Interval().low;
  CHECK_THROWS_AS(most + 1, Error);
  CHECK_THROWS_AS(most * n * 2, Error);
  CHECK_THROWS_AS(floor_divide(least, -1), Error);
  CHECK(floor_divide(most, 2) == Interval().high / 2);
  CHECK(remainder(least, 3) == 1);
}

}  // namespace
}  // namespace ingot
