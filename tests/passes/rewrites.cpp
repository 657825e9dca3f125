#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/support/graphs.h"

namespace ingot::test {
namespace {

TEST_CASE("a weak scalar is computed in 64 bits and cast once", "[insert-casts]") {
  CHECK(after("insert-casts", "x: f32[n], s: float", "x * (s / n)") == "multiply(x, f32(divide(s, f64(n))))");
  CHECK(after("insert-casts", "x: f32[n], i: i64[n]", "x + i") == "add(x, f32(i))");
}

TEST_CASE("a tensor of sizes is evaluated in 64 bits until it meets data", "[insert-casts]") {
  CHECK(after("insert-casts", "x: f32[n]", "x * np.sin(np.arange(n) / 3)")
            .starts_with("multiply(x, f32(sin(divide(f64("));
}

TEST_CASE("integers compare exactly with any Python integer", "[insert-casts]") {
  CHECK(after("insert-casts", "u: u8[n]", "u < 7") == "less(u, 7)");
  CHECK(after("insert-casts", "u: u8[n]", "u < 300, u == -1") == "broadcast_to(True), broadcast_to(False)");
  CHECK(after("insert-casts", "u: u8[n]", "u < n") == "less(i64(u), n)");
}

TEST_CASE("log(1 + x) becomes log1p in either operand order", "[stabilise]") {
  const std::string sum = GENERATE("1 + x", "x + 1");
  CHECK(after("stabilise", "x: f32[n]", "np.log(" + sum + ")") == "log1p(x)");
}

TEST_CASE("forms that only look unstable are kept", "[stabilise]") {
  CHECK(after("stabilise", "x: f32[n]", "np.log(2 + x), 1 - np.exp(x)") == "log(add(2.0, x)), subtract(1.0, exp(x))");
  CHECK(after("stabilise", "x: f32[n]", "np.log1p(np.exp(-abs(x)))") == "log1p(exp(negative(abs(x))))");
}

TEST_CASE("a sum of exponentials is shifted once", "[stabilise]") {
  const std::string form = GENERATE("np.log(np.sum(np.exp(x)))", "np.log(np.sum(np.exp(x - x.max())))");
  const std::string stable = after("stabilise", "x: f32[n]", form);
  CHECK(stable.find("log(add.reduce(exp(subtract(x, ") != std::string::npos);
}

TEST_CASE("neutral operands go", "[simplify]") {
  const std::string body = GENERATE("x * 1", "1 * x", "x / 1", "x - 0", "-(-x)", "x ** 1", "x * np.ones(n)", "x.T.T");
  CHECK(after("simplify", "x: f32[n]", body) == "x");
}

TEST_CASE("algebra that NaN or a signed zero would notice is not used", "[simplify]") {
  CHECK(after("simplify", "x: f32[n]", "x - x, x * 0, x + 0") == "subtract(x, x), multiply(x, 0.0), add(x, 0.0)");
  CHECK(after("simplify", "i: i32[n]", "i + 0") == "i");
}

TEST_CASE("only exact reciprocals replace a division", "[simplify]") {
  CHECK(after("simplify", "x: f32[n]", "x / 4, x / 3") == "multiply(x, 0.25), divide(x, 3.0)");
}

TEST_CASE("constant powers and squared magnitudes take their cheaper forms", "[simplify]") {
  CHECK(after("simplify", "x: f32[n]", "x ** 3") == "multiply(multiply(x, x), x)");
  CHECK(after("simplify", "z: c64[n]", "abs(z) ** 2") == "add(multiply(real(z), real(z)), multiply(imag(z), imag(z)))");
}

TEST_CASE("the exponential of an imaginary number is a cosine and a sine", "[simplify]") {
  const auto has_exp = [](const char* body) {
    return after("simplify", "x: f32[n], z: c64[n], s: float", body).find("exp") != std::string::npos;
  };
  CHECK_FALSE(has_exp("np.exp(1j * x), np.exp(-(x * 2j * np.pi * s) / n)"));
  CHECK(has_exp("np.exp(1j * z)"));
  CHECK(has_exp("np.exp((1 + 1j) * x)"));
  CHECK(has_exp("np.exp(x / (1j * x))"));
}

TEST_CASE("a cast is skipped only if it loses nothing", "[simplify]") {
  CHECK(after("simplify", "x: f32[n]", "x.astype(f64).astype(f32)") == "x");
  CHECK(after("simplify", "x: f32[n]", "x.astype(f16).astype(f32)") == "f32(f16(x))");
}

}  // namespace
}  // namespace ingot::test
