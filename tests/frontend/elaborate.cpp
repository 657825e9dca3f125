#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/graphs.h"

namespace ingot::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

std::string result_of(const std::string& parameters, const std::string& body, const FrontendOptions& options = {}) {
  const Module module = elaborated(text("def f({}): return {}", parameters, body), options);
  return to_string(module.entries.at(0).outputs.at(0).value.type());
}

size_t checks_in(const std::string& parameters, const std::string& body) {
  return elaborated(text("def f({}): return {}", parameters, body)).entries.at(0).checks.size();
}

TEST_CASE("integers and Python numbers never widen a float", "[frontend]") {
  const std::string body = GENERATE("x / n", "x * i", "x * np.sqrt(n)", "x + np.arange(n)", "x * s", "x * np.ones(n)");
  CHECK(result_of("x: f32[n], i: i64[n], s: float", body) == "f32[n]");
}

TEST_CASE("the default float follows the tensor parameters, unless it is given", "[frontend]") {
  CHECK(result_of("i: i32[n], s: f64", "i / 2") == "f32[n]");
  CHECK(result_of("i: i32[n], z: c128[()]", "i / 2") == "f64[n]");
  CHECK(result_of("i: i32[n]", "np.zeros(n)", {.default_float = DType::F64}) == "f64[n]");
}

TEST_CASE("shapes are expressions of the signature's sizes", "[frontend]") {
  CHECK(result_of("x: f32[n]", "x[1:-1]") == "f32[max(0, n - 2)]");
  CHECK(result_of("x: f32[n]", "x[::2]") == "f32[(n + 1) // 2]");
  CHECK(result_of("x: f32[n, m]", "x.reshape(-1)") == "f32[m * n]");
  CHECK(result_of("x: f32[n]", "x[1:]", {.bindings = {{"n", Integer{5}}}}) == "f32[4]");
}

TEST_CASE("sizes are proved equal, checked at the call, or refused", "[frontend]") {
  CHECK(checks_in("x: f32[n]", "x[1:] - x[:-1]") == 0);
  CHECK(checks_in("x: f32[n], y: f32[m]", "x[1:] - y") == 1);
  // However plainly they differ, only bare sizes are refused.
  CHECK(checks_in("x: f32[n], y: f32[n + 1]", "x - y") == 1);
  CHECK_THAT(refusal("def f(x: f32[n], y: f32[3]): return x - y"), ContainsSubstring("(n,) and (3,) do not broadcast"));
}

TEST_CASE("an error in the library is the user's call, and callers are notes", "[frontend]") {
  const std::string said = refusal("def _g(x):\n  return np.sum(x, axis=3)\ndef f(x: f32[n]):\n  return _g(x)\n");
  CHECK_THAT(said, StartsWith("test.ingot:2:10: error: axis 3 is out of range"));
  CHECK_THAT(said, ContainsSubstring("test.ingot:4:10: note: called from here"));
  CHECK_THAT(said, !ContainsSubstring("library"));
}

TEST_CASE("a misspelt name gets the nearest as a hint", "[frontend]") {
  CHECK_THAT(refusal("def f(x: f32[n]): return np.tanhh(x)"), ContainsSubstring("did you mean 'tanh'?"));
  CHECK_THAT(refusal("def f(x: f32[n]): return tanh(x)"), ContainsSubstring("did you mean 'np.tanh'?"));
  CHECK_THAT(refusal("def f(x: f32[n]): return x.sum(axes=0)"), ContainsSubstring("did you mean 'axis'?"));
}

TEST_CASE("a write is refused just where a reshape's copying would show", "[frontend]") {
  const std::string start = "def f(x: f32[n, m]):\n  y = x + 1\n  z = y.reshape(-1)\n  z += 1\n";
  CHECK(refusal(start + "  return z\n").empty());
  CHECK_THAT(refusal(start + "  return y\n"), StartsWith("test.ingot:4:3: error: the effect of this write depends"));
}

TEST_CASE("a side of a selection may fail where it is not taken", "[frontend]") {
  CHECK(refusal("def f(x: f32[n]): return x[0] if n > 0 else 0").empty());
  CHECK(refusal("def f(x: f32[n], k: int): return x[0] + (x[0] if k > 0 else 1 / k)").empty());
}

TEST_CASE("flattening records how parameters and results nest", "[frontend]") {
  const Module module = elaborated("def f(p: tuple[f32[n], tuple[f32[n], int]], s: float): return p[0], (None, s)");
  CHECK(module.entries.at(0).parameter_nesting == "((.(..)).)");
  CHECK(module.entries.at(0).result_nesting == "(.(-.))");
}

}  // namespace
}  // namespace ingot::test
