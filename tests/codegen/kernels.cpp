#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "codegen/cuda/barriers.h"
#include "codegen/cuda/kernel.h"
#include "codegen/cuda/product_kernels.h"
#include "codegen/scalar/c_printer.h"
#include "tests/support/graphs.h"

namespace ingot::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using scalar::Builder;
using scalar::Expr;

using codegen::cuda::Effort;

std::string printed(const scalar::Function& function) {
  scalar::Writer w;
  print_function(w, {}, function, "void", "restrict");
  return w.take();
}

// The variants of an entry's last step, or of an earlier one, by their names' ends.
std::map<std::string, std::string> variants_of(const std::string& source, int later_steps = 0,
                                               Effort effort = Effort::Layouts) {
  const Program program = scheduled(source);
  const auto& kernel = std::get<KernelStep>(program.schedule->steps.rbegin()[later_steps].work);
  scalar::Module module;
  std::map<std::string, std::string> variants;
  for (const codegen::Variant& variant :
       codegen::cuda::lower_kernel(module, "k", kernel.program, kernel.preface, program.schedule->buffers, effort))
    for (const codegen::Variant& leg : variant.legs.empty() ? std::span(&variant, 1) : std::span(variant.legs))
      variants[leg.function->name.substr(2)] = printed(*leg.function);
  return variants;
}

std::string names_of(const std::map<std::string, std::string>& variants) {
  return join(variants, [](const auto& variant) { return variant.first; }, " ");
}

size_t occurrences(const std::string& code, const std::string& piece) {
  size_t count = 0;
  for (size_t at = code.find(piece); at != std::string::npos; at = code.find(piece, at + 1)) ++count;
  return count;
}

// What a kernel does where this condition holds. Empty if it never tests that.
std::string branch_for(const std::string& kernel, const std::string& condition) {
  const size_t start = kernel.find(condition);
  return start == std::string::npos ? "" : kernel.substr(start, kernel.find("} else {", start) - start);
}

TEST_CASE("an elementwise kernel has 16-byte accesses, 32-bit indices and no division", "[cuda]") {
  const auto variants = variants_of("def f(x: f32[a, b, c]): return x + 1");
  CHECK(names_of(variants) == "column_major general large scalar vector");
  CHECK_THAT(variants.at("vector"),
             ContainsSubstring("Pack<float, 4>") && !ContainsSubstring("int64_t") && !ContainsSubstring(" / "));
  CHECK_THAT(variants.at("general"), ContainsSubstring("int64_t x_strides2_") && !ContainsSubstring("Pack"));
}

TEST_CASE("a large kernel has 32-bit coordinates, unless its indices span several axes", "[cuda]") {
  const auto large = [](const std::string& result) {
    return variants_of("def f(x: f32[n, m]): return " + result).at("large");
  };
  for (const char* result : {"x + x[0]", "np.roll(x, 1, 0)", "x.cumsum(1)"})
    CHECK_THAT(large(result), ContainsSubstring("int32_t thread") && ContainsSubstring("(int64_t)"));
  for (const char* result : {"x + 1", "np.roll(x, 1)", "x.sum()"})
    CHECK_THAT(large(result), ContainsSubstring("int64_t thread"));
}

TEST_CASE("a stencil takes its neighbours along a row from wide loads", "[cuda]") {
  for (const char* mode : {"constant", "edge", "wrap", "reflect"}) {
    const std::string kernel =
        variants_of(
            text("def f(x: f32[n, m]):\n  p = np.pad(x, ((0, 0), (1, 1)), '{}')\n  return p[:, :-2] + p[:, 2:] + x",
                 mode))
            .at("vector");
    CHECK(occurrences(kernel, "(const Pack<float, 4>*)") == occurrences(kernel, "(Pack<float, 4>*)"));
    CHECK(occurrences(kernel, "x_[") == 2 * occurrences(kernel, "(Pack<float, 4>*)"));
  }
}

TEST_CASE("a strip loads each row once, whatever the boundary", "[cuda]") {
  for (const char* mode : {"constant", "edge", "wrap", "reflect", "symmetric"}) {
    const std::string kernel =
        variants_of(
            text("def f(x: f32[n, m]):\n  p = np.pad(x, ((1, 1), (0, 0)), '{}')\n  return p[:-2] + p[2:] + x", mode))
            .at("vector_in_strips");
    CHECK(occurrences(kernel, "(const Pack<float, 4>*)") * 4 == occurrences(kernel, "(Pack<float, 4>*)") * 6);
  }
}

TEST_CASE("a sum over a stencil has strips, unless it loads little", "[cuda]") {
  const auto has_strips = [](const std::string& terms) {
    return variants_of(text("def f(x: f32[n, m]): return np.sum(x * ({}))", terms)).contains("scalar_in_strips");
  };
  CHECK(has_strips("np.roll(x, 1, 0) + np.roll(x, -1, 0) + np.roll(x, 1, 1) + np.roll(x, -1, 1)"));
  CHECK_FALSE(has_strips("np.roll(x, 1, 0) + np.roll(x, 1, 1)"));
}

TEST_CASE("windows share their values beyond the ends too", "[cuda]") {
  for (const char* mode : {"edge", "wrap", "reflect"})
    CHECK(variants_of(
              text("def f(x: f32[n]): return np.lib.stride_tricks.sliding_window_view(np.pad(x, 9, '{}'), 19).sum(1)",
                   mode))
              .contains("in_pieces"));
}

TEST_CASE("a short filter tests no masks between its first and last blocks", "[cuda]") {
  const std::string kernel = variants_of("def f(x: f32[n], k: f32[7]): return np.convolve(x, k, 'same')").at("vector");
  const std::string interior = branch_for(kernel, "<= last_inner_start");
  CHECK(occurrences(interior, "?") == 0);
  CHECK(occurrences(interior, "x_[") == 10);
}

TEST_CASE("a map goes through rows abreast only where they may be long and share loads", "[cuda]") {
  const auto has_streams = [](const std::string& source) {
    return occurrences(variants_of(source).at("scalar"), "streams") > 0;
  };
  CHECK(has_streams("def f(x: f32[n, m], row: f32[m]): return x * row"));
  CHECK(has_streams("def f(x: f32[n, m]): return np.roll(x, 1, 0) - x"));
  CHECK_FALSE(has_streams("def f(x: f32[n, m], column: f32[n]): return x * column[:, None]"));
  CHECK_FALSE(has_streams("def f(x: f32[n, 999], row: f32[999]): return x * row"));
}

TEST_CASE("a row on chip is loaded once", "[cuda]") {
  const auto variants = variants_of("def f(x: f32[n, m]): return x / x.sum(1, keepdims=True)");
  CHECK(2 * occurrences(variants.at("vector_on_chip"), "(x_ + ") == occurrences(variants.at("vector"), "(x_ + "));
}

TEST_CASE("more effort goes to rare shapes first, then to rare layouts, and last to other strides", "[cuda]") {
  const auto added_at = [](Effort less, Effort effort) {
    const std::string source = "def f(x: f32[n, m]): return x / x.sum(1, keepdims=True)";
    auto variants = variants_of(source, 0, effort);
    for (const auto& [name, code] : variants_of(source, 0, less)) CHECK(variants.erase(name) == 1);
    return names_of(variants);
  };
  CHECK(added_at(Effort::Least, Effort::Dense) == "scalar_on_chip short_rows vector vector_on_chip");
  CHECK(added_at(Effort::Dense, Effort::Shapes) ==
        "in_slabs long_on_chip scalar scalar_first_leg scalar_in_teams scalar_second_leg vector_first_leg "
        "vector_in_teams "
        "vector_second_leg");
  CHECK(added_at(Effort::Shapes, Effort::Layouts) == "column_major column_major_on_chip large large_vector");
  CHECK(added_at(Effort::Layouts, Effort::Most) ==
        "column_major_first_leg column_major_second_leg column_major_short_rows");
  CHECK(added_at(Effort::Most, Effort::Ample) == "large_vector_first_leg large_vector_second_leg");
  CHECK(added_at(Effort::Ample, Effort::Lavish) ==
        "pitched_scalar_on_chip pitched_vector pitched_vector_on_chip strided_scalar");
}

TEST_CASE("four axes get variants for channels last before any for transposed matrices", "[cuda]") {
  const std::string source = "def f(x: f32[n, c, h, w]): return x.sum((2, 3))";
  CHECK(variants_of(source).contains("channels_last"));
  CHECK_FALSE(variants_of(source).contains("column_major"));
  CHECK(variants_of(source, 0, Effort::Lavish).contains("column_major"));
}

TEST_CASE("other strides keep 32-bit indices, and a pitch wide accesses too", "[cuda]") {
  const auto variants = variants_of("def f(x: f32[a, b, c]): return x + 1", 0, Effort::Lavish);
  CHECK_THAT(variants.at("pitched_vector"), ContainsSubstring("Pack<float, 4>") &&
                                                ContainsSubstring("int32_t x_strides1_") &&
                                                !ContainsSubstring("x_strides0_"));
  CHECK_THAT(variants.at("strided_scalar"), ContainsSubstring("int32_t x_strides2_") && !ContainsSubstring("int64_t"));
}

TEST_CASE("the gradient of windows needs no division by a size", "[cuda]") {
  const auto variants = variants_of(
      "def f(x: f32[n]): return grad(lambda x: np.sum(np.lib.stride_tricks.sliding_window_view(x, 3) ** 2))(x)");
  CHECK_THAT(variants.at("scalar"), !ContainsSubstring("reciprocal") && !ContainsSubstring(" % "));
}

TEST_CASE("with a sparing effort, one variant serves dense rows of any length", "[cuda]") {
  const auto names = [](const std::string& result) {
    return names_of(variants_of("def f(x: f32[n, m]): return " + result, 0, Effort::Sparing));
  };
  CHECK(names("x / x.sum(1, keepdims=True)") == "general vector");
  CHECK(names("x.cumsum(0)") == "general scalar");
  CHECK(names("x.T + 1") == "crossing general vector");
}

TEST_CASE("a team loads its rows once, unless it changes them in place", "[cuda]") {
  const auto most = [](const std::string& source) { return variants_of(source, 0, Effort::Most); };
  const std::string team = most("def f(x: f32[n, m]): return x / x.sum(1, keepdims=True)").at("vector_in_teams");
  CHECK(occurrences(team, "start_copy<4>(") == 4);
  CHECK(occurrences(team, "(x_ + ") == 0);
  CHECK_FALSE(most("def f(x: inout[f32[n, m]]): x /= x.sum(1, keepdims=True)").contains("vector_in_teams"));
  CHECK_FALSE(most("def f(x: f32[n, m]): return x.var(1)").contains("vector_in_teams"));
}

TEST_CASE("a team keeps what its last pass needs in place of the loads", "[cuda]") {
  const std::string source = "def f(x: f32[n, m]): y = np.tanh(x); return y / y.sum(1, keepdims=True)";
  CHECK(occurrences(variants_of(source, 0, Effort::Most).at("vector_in_teams"), "tanhf(") == 16);
}

TEST_CASE("long rows take two legs, unless their last pass also sums", "[cuda]") {
  const auto most = [](const std::string& shape, const std::string& result) {
    return variants_of(text("def f(x: f32[{}]): y = (x - x.mean(0)) / x.std(0); return {}", shape, result), 0,
                       Effort::Most);
  };
  const auto variants = most("n, m", "y");
  CHECK_THAT(variants.at("scalar_first_leg"), ContainsSubstring("counts_in_last") && !ContainsSubstring("out0_"));
  CHECK_THAT(variants.at("scalar_second_leg"), !ContainsSubstring("for (") && !ContainsSubstring("sqrt"));
  CHECK_THAT(variants.at("scalar"), !ContainsSubstring("counts_in_last"));
  CHECK_FALSE(most("n, m", "y, np.abs(y).sum(0)").contains("scalar_first_leg"));
  // Constant sizes decide which of the two forms there is.
  CHECK_FALSE(most("100000, 3", "y").contains("scalar"));
  CHECK_FALSE(most("100, m", "y").contains("scalar_first_leg"));
}

TEST_CASE("a half passes between legs only if memory holds it exactly", "[cuda]") {
  const auto has_legs = [](const std::string& result) {
    return variants_of("def f(h: f16[n, m]): return " + result, 0, Effort::Most).contains("scalar_first_leg");
  };
  CHECK(has_legs("h - h.max(1, keepdims=True)"));
  CHECK_FALSE(has_legs("h - (h * h).max(1, keepdims=True)"));
}

TEST_CASE("a second leg folds all the axes after its row", "[cuda]") {
  const std::string source = "def f(x: f32[n, 50, 3], w: f32[50, 1]): y = x * w; return (y - y.mean(0)) / y.std(0)";
  CHECK_THAT(variants_of(source, 0, Effort::Most).at("scalar_second_leg"), ContainsSubstring("* 150"));
}

TEST_CASE("a long scan has room for one change of deal on the way in and one on the way out", "[cuda]") {
  const auto is_long = [](const std::string& scanned) {
    return variants_of(text("def f(x: f32[n, m], y: f32[m, n]): return np.cumsum({}, axis=0)", scanned), 0,
                       Effort::Most)
        .contains("crossing_long_scan");
  };
  CHECK(is_long("y.T"));
  CHECK_FALSE(is_long("x + y.T"));
}

TEST_CASE("a short row that runs across memory is loaded once", "[cuda]") {
  const auto check = [](const std::string& x, const std::string& tier) {
    const auto variants =
        variants_of(text("import scipy\ndef f(x: f32[n, m]): return scipy.special.softmax({}, 1)", x));
    CHECK(2 * occurrences(variants.at(tier + "_on_chip"), "x_[") == occurrences(variants.at(tier), "x_["));
  };
  check("x", "column_major");
  check("x.T", "crossing");
  CHECK_FALSE(variants_of("def f(x: f32[n, m]): return x.var(1)").contains("column_major_on_chip"));
}

TEST_CASE("a variance or a softmax reads rows that are not on chip once for its two reductions", "[cuda]") {
  const auto loads = [](const std::string& result) {
    const std::string kernel = variants_of("def f(x: f32[n, m]): return " + result).at("vector");
    // A chunk takes only one of a peeled loop's bodies.
    return occurrences(kernel, "(x_ + ") - occurrences(branch_for(kernel, "<= last_whole_start"), "(x_ + ");
  };
  CHECK(loads("x.var(0)") == loads("x.sum(0)"));
  CHECK(loads("np.exp(x - x.max(0)).sum(0)") == loads("x.sum(0)"));
  CHECK(loads("np.exp(x - x.min(0)).sum(0)") == 2 * loads("x.sum(0)"));
}

TEST_CASE("accesses along two axes meet in shared memory", "[cuda]") {
  CHECK_THAT(variants_of("def f(x: f32[n, m]): return np.roll(x, 1, 1).T * 2").at("crossing"),
             ContainsSubstring("__shared__"));
  CHECK_FALSE(variants_of("def f(x: f32[n, m], y: f32[n]): return x * y[:, None]").contains("crossing"));
  CHECK_FALSE(variants_of("def f(x: f32[n, m]): return np.pad(x, ((0, 0), (1, 0))).cumsum(1)").contains("crossing"));
}

TEST_CASE("variants that no call could choose are left out", "[cuda]") {
  CHECK(names_of(variants_of("def f(x: f32[7]): return x + 1")) == "general scalar");
  CHECK(names_of(variants_of("def f(s: f32): return np.arange(64) * s")) == "scalar vector");
}

TEST_CASE("a split reduction adds no floats atomically", "[cuda]") {
  const std::string kernel = variants_of("def f(x: f32[n]): return x.sum()").at("vector");
  CHECK_THAT(kernel, ContainsSubstring("counts_in_last") && !ContainsSubstring("atomicAdd"));
}

TEST_CASE("a kernel's first loads do not wait for its preface", "[cuda]") {
  const std::string kernel = variants_of("def f(x: f32[n], y: f32[m]): return y * x.sum()").at("vector");
  REQUIRE(occurrences(kernel, "(y_ + ") > 0);
  CHECK_THAT(kernel.substr(kernel.find("__shfl_xor_sync")), !ContainsSubstring("(y_ + "));
}

TEST_CASE("a small sum between two others has no loop, and waits for memory once", "[cuda]") {
  const std::string source = R"(def f(x: f32[n], y: f32[m], z: f32[k]):
    return z / np.max(np.abs(y - x.sum())))";
  for (const char* tier : {"vector_in_parts", "scalar_in_parts"}) {
    const std::string kernel = variants_of(source, 1).at(tier);
    CHECK_THAT(kernel, !ContainsSubstring("for (") && !ContainsSubstring("counts_in_last"));
    CHECK(kernel.rfind("y_") < kernel.find("__shfl_xor_sync"));
  }
}

TEST_CASE("a kernel waits for earlier ones after its first indices and before its first access", "[cuda]") {
  const std::string kernel = variants_of("def f(x: f32[n, m]): return np.roll(x, 1, 0)").at("scalar");
  CHECK(occurrences(kernel, "await_earlier_kernels") == 1);
  CHECK(kernel.find("threadIdx") < kernel.find("await_earlier_kernels"));
  CHECK(kernel.find("await_earlier_kernels") < kernel.find("x_["));
}

TEST_CASE("only whole numbers over a constant do without a division", "[cuda]") {
  CHECK_THAT(variants_of("def f(k: u8[n]): return k / 255").at("vector"),
             !ContainsSubstring(" / 255.0f") && !ContainsSubstring("quotient"));
  CHECK_THAT(variants_of("def f(x: f32[n]): return x / 255").at("vector"), ContainsSubstring("quotient"));
}

TEST_CASE("quotients share their reciprocal, and four of them a branch", "[cuda]") {
  const std::string kernel = variants_of("def f(x: f32[n], s: f32): return x / s").at("vector");
  CHECK(occurrences(kernel, "near_reciprocal") == 1);
  CHECK(occurrences(kernel, "near_quotient") == 8);
  CHECK(occurrences(kernel, "!= 0u) {") == 2);
}

TEST_CASE("quotients in f64 share a branch only if they share a divisor", "[cuda]") {
  CHECK(occurrences(variants_of("def f(x: f64[n], s: f64): return x / s").at("vector"), "near_reciprocal") == 1);
  CHECK(occurrences(variants_of("def f(x: f64[n], y: f64[n]): return x / y").at("vector"), "near_reciprocal") == 0);
}

TEST_CASE("coordinates take no division", "[cuda]") {
  CHECK_THAT(variants_of("def f(x: f32[a, b, c], y: f32[b]): return x + y[:, None]").at("scalar"),
             ContainsSubstring("high_product") && !ContainsSubstring(" / ") && !ContainsSubstring(" % "));
}

TEST_CASE("stores that share sectors follow each other closely", "[cuda]") {
  const auto variants = variants_of("def f(x: f32[n, m]): return x / x.sum(1, keepdims=True)");
  CHECK(occurrences(variants.at("short_rows"), "store_if(") == 4);
  CHECK(occurrences(variants.at("scalar_on_chip"), "store_if(") == 0);
  const std::string& streamed = variants.at("scalar");
  CHECK(streamed.rfind("__syncthreads") > streamed.rfind("any_quotient"));
}

TEST_CASE("a sum over all pairs tests only its tail", "[cuda]") {
  const std::string kernel =
      variants_of("def f(x: f32[b, n], y: f32[b, m]): return np.exp(x[..., None] - y[:, None]).sum(2)").at("vector");
  CHECK(occurrences(kernel, "expf(") == 20);
  CHECK(occurrences(kernel, "? expf(") == 4);
}

TEST_CASE("a sum of exponentials tests only the points of its last chunk", "[cuda]") {
  const std::string kernel =
      variants_of("def f(x: f64[n, m]): return np.exp(x - x.max(1, keepdims=True)).sum(1)").at("scalar");
  const std::string whole = branch_for(kernel, "<= last_whole_start");
  CHECK(occurrences(whole, "?") == 0);
  CHECK(occurrences(whole, "x_[") == 8);
  CHECK_THAT(variants_of("def f(x: f64[n, m]): return x.sum(1)").at("scalar"), !ContainsSubstring("last_whole_start"));
}

TEST_CASE("rows are prefetched only from tensors in which they are one stretch", "[cuda]") {
  const std::string source = "def f(x: f32[n, m], y: f32[n, m]): z = x * y[::-1]; return z - z.sum(1, keepdims=True)";
  CHECK_THAT(variants_of(source).at("vector_on_chip"),
             ContainsSubstring("prefetch(x_") && !ContainsSubstring("prefetch(y_"));
}

TEST_CASE("a half is rounded once, and not at all if it is only moved", "[cuda]") {
  const auto roundings = [](const std::string& result) {
    return occurrences(variants_of("def f(x: bf16[8], y: bf16[8]): return " + result).at("vector"), "f32_to_bf16");
  };
  CHECK(roundings("(x.astype(f32) + y).astype(bf16)") == 8);
  CHECK(roundings("x.astype(f32)") == 0);
  CHECK(roundings("x.copy()") == 0);
}

TEST_CASE("strands are loaded in wide pieces, unless some are missing", "[cuda]") {
  const auto loads = [](const std::string& result) {
    return variants_of("def f(x: u8[n, 3]): return " + result).at("vector");
  };
  CHECK(occurrences(loads("x[:, 0] + x[:, 1] * x[:, 2]"), "(x_ + ") == 3);
  CHECK(occurrences(loads("x[:, 0] + x[:, 1] * x[:, 2]"), "x_[") == 0);
  CHECK(occurrences(loads("x[:, 0] + x[:, 1]"), "(x_ + ") == 0);
  CHECK_FALSE(variants_of("def f(x: u8[n, 3]): return x.T.astype(f32)").contains("crossing"));
}

TEST_CASE("a thread has all colours of a pixel where that allows wide accesses", "[cuda]") {
  CHECK_THAT(variants_of("def f(x: u8[n, m, 3]): return x[:, ::-1] + 1").at("vector"), ContainsSubstring("strands"));
  CHECK_THAT(variants_of("def f(x: u8[n, m, 3]): return x + 1").at("vector"), !ContainsSubstring("strands"));
}

TEST_CASE("strands are stored through shared memory", "[cuda]") {
  const auto variants = variants_of("def f(a: u8[n], b: u8[n]): return np.stack([a, b, a * b], axis=1)");
  for (const char* name : {"vector", "scalar", "large_vector"})
    CHECK_THAT(variants.at(name), ContainsSubstring("strands") && ContainsSubstring("__syncthreads"));
}

TEST_CASE("a scatter has bins unless its sums are too many, and checks its own indices", "[cuda]") {
  const auto scatter = [](int sums) {
    return variants_of(text("def f(i: i32[n]): y = np.zeros({}, i32); np.add.at(y, i, 1); return y", sums));
  };
  CHECK_THAT(scatter(8192).at("binned"), ContainsSubstring("add_to_bin") && ContainsSubstring("failures"));
  CHECK(names_of(scatter(8193)) == "general large scalar");
}

TEST_CASE("a product has kernels only for shapes that it can have", "[cuda]") {
  const auto kernels = [](const std::string& a, const std::string& b) {
    const Program program = scheduled(text("def f(a: {}, b: {}): return a @ b", a, b));
    const auto found = codegen::cuda::kernels_for(program.schedule->steps[0], *program.schedule);
    std::string names;
    for (const auto proportion : found.in_panels)
      names += proportion == codegen::cuda::Proportion::Deep ? "deep " : "narrow ";
    return names + join(found.thin_terms);
  };
  CHECK(kernels("f32[n, k]", "f32[k, m]") == "narrow deep 4");
  CHECK(kernels("f64[3, k]", "f64[k, 3]") == "deep ");
  CHECK(kernels("f32[n, 16]", "f32[16, m]") == "narrow ");
  CHECK(kernels("f32[m, k, n, n]", "f32[m, k, n, n]") == "narrow deep 4, 8");
  CHECK(kernels("c64[m, n, n]", "c64[m, n, n]") == "4, 8");
  CHECK(kernels("f32[n, n]", "f32[n, n]").empty());
  CHECK(kernels("f32[n, 500]", "f32[500, 16]") == "deep ");
  CHECK(kernels("f64[n, 500]", "f64[500, 16]").empty());
  CHECK(kernels("f32[100, 500]", "f32[500, m]").empty());
}

TEST_CASE("a schedule with many products has no narrow kernels", "[cuda]") {
  const Program program = scheduled("def f(a: f32[k, n, m], c: f32[k, m, n]): return a @ c, c @ a, a.mT @ a, c.mT @ c");
  const auto found = codegen::cuda::kernels_for(program.schedule->steps[0], *program.schedule);
  CHECK(found.in_panels == std::vector{codegen::cuda::Proportion::Deep});
  CHECK(join(found.thin_terms) == "4, 8");
}

TEST_CASE("windows share their values, and have other variants for the calls where they cannot", "[cuda]") {
  const auto over = [](const std::string& parameters, const std::string& result) {
    return names_of(variants_of(
        text("def f({}, k: int): w = np.lib.stride_tricks.sliding_window_view; return {}", parameters, result), 0,
        Effort::Lavish));
  };
  for (const char* signal : {"x[:, 0] * x[:, 1]", "x[::-1, 0] * 2"})
    CHECK_THAT(over("x: f32[n, 2]", text("w({}, k).sum(1)", signal)), ContainsSubstring("in_pieces"));
  CHECK_THAT(over("x: f32[n]", "w(x, k).sum(1)"),
             ContainsSubstring("strided_in_pieces") && ContainsSubstring("sliding"));
  CHECK_THAT(over("x: f32[b, n]", "w(x, k, 1).std(2)"),
             ContainsSubstring("in_pieces") && ContainsSubstring("scalar_on_chip"));
  CHECK_THAT(over("x: f64[n], y: f64[n], t: f64[k], u: f64[k]", "(w(x, k) * t + w(y, k) * u).sum(1)"),
             ContainsSubstring("in_pieces"));
}

TEST_CASE("a scan has lines only where blocks of 16 columns would be slow", "[cuda]") {
  const auto has_lines = [](const std::string& type) {
    return variants_of("def f(x: " + type + "): return np.cumsum(x, axis=0)").contains("long_scan_in_lines");
  };
  for (const char* type : {"f32[n, m]", "f32[n, 33]", "f32[n, 20]", "f64[n, 9]"}) CHECK(has_lines(type));
  for (const char* type : {"c64[n, m]", "f32[n, 32]", "f64[n, 20]", "f32[n, 3]", "f32[n, 101]", "f32[n]"})
    CHECK_FALSE(has_lines(type));
}

TEST_CASE("a convolution with a few taps has no division", "[cuda]") {
  for (const char* mode : {"full", "same", "valid"})
    CHECK_THAT(variants_of(text("def f(x: f32[n], k: f32[5]): return np.convolve(x, k, '{}')", mode)).at("scalar"),
               !ContainsSubstring("reciprocal") && !ContainsSubstring(" % "));
}

TEST_CASE("barriers separate shared writes from reads, around loops too", "[cuda]") {
  scalar::Function kernel{"k", scalar::Function::Kind::CudaKernel};
  Builder builder(kernel);
  const Expr n = builder.parameter("n", {DType::I32});
  const Expr out = builder.parameter("out", scalar::Type::pointer(DType::I32));
  const Expr shared = builder.array("shared", DType::I32, 32, {.is_shared = true});
  builder.loop("i", n * 0, n, n * 0 + 1,
               [&](Expr i) {
                 builder.store(shared, i, {i});
                 builder.store(shared, n, {i});
                 builder.store(out, i, {builder.load(shared, n - i)});
               },
               {.is_uniform = true});
  codegen::cuda::place_barriers(kernel);
  CHECK_THAT(printed(kernel), ContainsSubstring(R"(
    __syncthreads();
    shared[i] = i;
    shared[n] = i;
    __syncthreads();
    out[i] = shared[n - i];
)"));
}

TEST_CASE("a read before a break needs a barrier after the loop", "[cuda]") {
  scalar::Function kernel{"k", scalar::Function::Kind::CudaKernel};
  Builder builder(kernel);
  const Expr n = builder.parameter("n", {DType::I32});
  const Expr shared = builder.array("shared", DType::I32, 32, {.is_shared = true});
  const auto trip = [&](Expr i) {
    builder.break_if(builder.load(shared, i) > 0);
    builder.barrier();
    builder.store(shared, i, {i});
  };
  builder.loop("i", n * 0, n, n * 0 + 1, trip, {.is_uniform = true, .may_break = true});
  builder.store(shared, n, {n});
  codegen::cuda::place_barriers(kernel);
  CHECK_THAT(printed(kernel), ContainsSubstring("  }\n  __syncthreads();\n  shared[n] = n;"));
}

TEST_CASE("an inlined read does not move past a write", "[scalar]") {
  scalar::Function function{"swap", scalar::Function::Kind::Internal};
  Builder builder(function);
  const Expr p = builder.parameter("p", scalar::Type::pointer(DType::F32));
  const Expr first = builder.load(p, builder.integer(0));
  const Expr second = builder.load(p, builder.integer(1));
  builder.store(p, builder.integer(0), {second});
  builder.store(p, builder.integer(1), {first});
  CHECK_THAT(printed(function), ContainsSubstring("const float t1 = p[0];\n  p[0] = p[1];\n  p[1] = t1;"));
}

TEST_CASE("text from a graph file stays text", "[scalar]") {
  scalar::Writer w;
  w.comment("ends in a backslash \\ \nand a trigraph ?\?/");
  CHECK(w.take() == "// ends in a backslash \\ .\n// and a trigraph ?\?/ .\n");
  CHECK(scalar::quoted("\"a\\\n\xC3") == R"("\"a\\\n\303")");
  CHECK(scalar::identifier("2 \xC3\xA9") == "x2_x20_xC3_xA9");
}

}  // namespace
}  // namespace ingot::test
