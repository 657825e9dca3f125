#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/support/graphs.h"

namespace ingot::test {
namespace {

std::string steps(const std::string& parameters, const std::string& body, const PassOptions& options = {}) {
  return steps_of(text("import scipy\ndef f({}): {}", parameters, body), options);
}

TEST_CASE("opposite transfers cancel, and a value crosses once", "[place]") {
  CHECK(steps("x: f32[n]", "return device(host(np.exp(x))) * 2") == "kernel");
  CHECK(steps("x: host[f32[n]], y: f32[n]", "return host(x * y + x)") == "upload kernel download");
}

TEST_CASE("streaming work stays on the host only if all around it is there", "[place]") {
  CHECK(steps("x: host[f32[n]]", "return host(np.sum(x * x))") == "host");
  CHECK(steps("x: host[f32[n]]", "return np.sum(x * x)") == "upload kernel");
  CHECK(steps("x: host[f32[n]]", "return host(np.sum(device(x)))") == "upload kernel download");
  CHECK(steps("x: host[f32[n]]", "return host(np.sum(x[:, None] * x, 1))") == "upload kernel download");
  CHECK(steps("x: host[f32[n]]", "return host(np.sum(x[:, None] * x))") == "upload kernel kernel download");
}

TEST_CASE("what is made of sizes is made where it is wanted", "[place]") {
  CHECK(steps("n: int", "r = np.arange(n) * 2; return r, host(r)") == "host kernel");
  CHECK(steps("x: host[f32[n]]", "return x + 1", {.target = Target::Cpu}) == "host");
}

TEST_CASE("scalings, transposes and conjugates fold into one product", "[fuse]") {
  const std::string body = GENERATE("A @ B / n", "(2 * A) @ B.T", "-(A.T @ B) * s", "(A @ B).T / n", "A[1:] @ B");
  CHECK(steps("A: f32[n, n], B: f32[n, n], s: float", "return " + body) == "cublasSgemm");
  CHECK(steps("A: c64[n, n], B: c64[n, n]", "return A.conj().T @ B") == "cublasCgemm");
}

TEST_CASE("a conjugate that a BLAS cannot take moves to the result, if that is smaller", "[fuse]") {
  CHECK(steps("X: c64[n, 40]", "return X.T @ X.conj()") == "cublasCgemm kernel");
  CHECK(steps("X: c64[40, n]", "return X.T @ X.conj()") == "kernel cublasCgemm");
}

TEST_CASE("work on transposes is stored as its sources lie, for the library to transpose", "[fuse]") {
  const auto stored_shape = [](const std::string& factor) {
    const Program program = scheduled(text("def f(X: f32[n, 99], Y: f32[99, n], w: f32[n]): return {} @ X", factor));
    return program.schedule->buffers[program.schedule->steps[0].writes()[0]].shape;
  };
  CHECK(stored_shape("(np.tanh(X.T) * w + 1)")[1] == 99);
  CHECK(stored_shape("(X.T * Y)")[0] == 99);
}

TEST_CASE("all pairs of two stacks of small matrices make one large product", "[fuse]") {
  CHECK(steps("A: f32[n, 8, 16], B: f32[16, m, 8]", "return np.tensordot(A, B, 1)") == "cublasSgemm");
}

TEST_CASE("a vector is swept again in one kernel only beside work on its square", "[fuse]") {
  const std::string body = "y = A @ v; return y / np.sqrt(np.sum(y * y))";
  CHECK(steps("A: f32[n, n], v: f32[n]", body) == "kernel kernel");
  CHECK(steps("A: f32[n, m], v: f32[m]", body) == "kernel kernel kernel");
}

TEST_CASE("a gather works out its indices again, unless they are dear", "[fuse]") {
  const auto stores_indices = [](const std::string& index) {
    const Program program = scheduled(text("def f(x: f32[n, m], i: i32[k], t: f32[k]): return x[{}]", index));
    return std::ranges::count(program.schedule->buffers, Buffer::Storage::Temporary, &Buffer::storage) > 0;
  };
  CHECK_FALSE(stores_indices("i"));
  CHECK(stores_indices("np.tan(t).astype(np.int32)"));
}

TEST_CASE("what a BLAS cannot read or do is left to kernels", "[fuse]") {
  CHECK(steps("A: c64[n, n], B: c64[n, n]", "return A.conj() @ B") == "kernel cublasCgemm");
  CHECK(steps("A: f32[n, n], B: f32[n, n]", "return A[::-1] @ B") == "kernel cublasSgemm");
  CHECK(steps("A: f32[n, n], B: f32[n, n]", "C = A @ B; return C, C / n") == "cublasSgemm kernel");
  CHECK(steps("A: i32[n, n], v: f32[n]", "return A @ A") == "kernel");
  CHECK(steps("A: f32[n, m], v: f32[m]", "return np.tanh(A @ v)") == "kernel");
}

TEST_CASE("a row stays in one kernel through several reductions", "[fuse]") {
  const std::string body = GENERATE("scipy.special.softmax(x, axis=1)", "x.max(1), x.min(1), x.var(1)",
                                    "(x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)");
  CHECK(steps("x: f32[n, m]", "return " + body) == "kernel");
}

TEST_CASE("a reduction over the whole grid ends its kernel", "[fuse]") {
  CHECK(steps("x: f32[n]", "return np.sqrt(np.sum(x * x) / n), x.max()") == "kernel");
  CHECK(steps("x: f32[n]", "return x / x.sum()") == "kernel kernel");
  CHECK(steps("x: f32[64]", "return x / x.sum()") == "kernel");
  CHECK(steps("x: f32[n, m]", "return x.sum(0), x.sum(1)") == "kernel kernel");
}

TEST_CASE("a reduction over all pairs has two stages", "[fuse]") {
  CHECK(steps("x: f32[n, 3]", "return np.sum(np.sum((x[:, None] - x) ** 2, 2) ** 3)") == "kernel kernel");
  CHECK(steps("x: f32[n], w: f32[n, n]", "return np.sum(w * (x[:, None] - x))") == "kernel");
  CHECK(steps("x: f32[n], y: f32[9]", "return np.sum(x[:, None] - y)") == "kernel");
}

TEST_CASE("the gradient of one element of each row needs no scatter", "[fuse]") {
  const std::string picked = GENERATE("x[np.arange(n), k]", "np.take_along_axis(x, k[:, None], 1)");
  CHECK(steps("x: f32[n, m], k: i32[n]", "return x + grad(lambda x: np.sum(" + picked + "))(x)") == "kernel kernel");
}

TEST_CASE("a spectrum that is averaged is stored as its power", "[fuse]") {
  const Program program = scheduled("def f(x: f32[n, 256]): return np.mean(np.abs(np.fft.rfft(x)) ** 2, axis=0)");
  CHECK(program.schedule->steps.size() == 2);
  CHECK(std::ranges::count(program.schedule->buffers, DType::C64, &Buffer::dtype) == 0);
}

TEST_CASE("only a product with all pairs of a set and few coordinates becomes a sum", "[fuse]") {
  const std::string body = "return np.exp(x[:, None] - x) @ v";
  CHECK(steps("x: f32[n], v: f32[n, 3]", body) == "kernel");
  CHECK(steps("x: f32[n], v: f32[n, 3]", "K = np.exp(x[:, None] - x); return K, K @ v") == "kernel cublasSgemm");
  CHECK(steps("x: f32[n], v: f32[n, 64]", body) == "kernel cublasSgemm");
  CHECK(steps("x: f32[n, n], v: f32[n, 3]", "return np.exp(x) @ v") == "kernel cublasSgemm");
}

TEST_CASE("a convolution picks its signal once, however short its result may be", "[fuse]") {
  const std::string body = "return np.convolve(x, h, 'valid')";
  CHECK(steps("x: f32[n], h: f32[m]", body, {.target = Target::Cpu}) == "host host host");
  CHECK(steps("x: f32[n], h: f32[m]", body) == "kernel");  // which shares the choice among its windows
}

TEST_CASE("work beneath windows is stored, unless their kernel can share it", "[fuse]") {
  const auto over = [](const std::string& shape, const std::string& windows) {
    return steps(text("x: f32[{0}], y: f32[{0}], k: int", shape),
                 "return np.lib.stride_tricks.sliding_window_view(x * y, k, axis=0)" + windows + ".sum(axis=-1)");
  };
  CHECK(over("n", "") == "kernel");
  CHECK(over("n", "[::2]") == "kernel kernel");
  CHECK(over("n, m", "") == "kernel kernel");
}

TEST_CASE("a filter over an image has one stage, and other sums over pairs have two", "[fuse]") {
  const std::string windows = "w = np.lib.stride_tricks.sliding_window_view(x, k.shape); return ";
  const std::string parameters = "x: f32[h, v], k: f32[a, b]";
  CHECK(steps(parameters, windows + "np.sum(w * k, axis=(2, 3))") == "kernel");
  CHECK(steps(parameters, windows + "np.sum(w * k, axis=(0, 1))") == "kernel kernel");
  CHECK(steps("x: f32[n], y: f32[m]", "return np.sin(x[:, None, None] - y[:, None] * y).sum(axis=(1, 2))") ==
        "kernel kernel");
}

TEST_CASE("a costly value is stored for its neighbours, and a cheap one is recomputed", "[fuse]") {
  CHECK(steps("x: f32[n]", "y = x * 2; return y[1:] - y[:-1]") == "kernel");
  CHECK(steps("x: f32[n]", "y = np.tanh(x) ** x; return y[:, None] * y") == "kernel kernel");
}

TEST_CASE("kernels do not merge around a step that lies between them", "[fuse]") {
  CHECK(steps("A: f32[n, n]", "E = np.exp(A); return E + E @ A") == "kernel cublasSgemm kernel");
}

TEST_CASE("-O0 gives each operation a step", "[fuse]") {
  CHECK(steps("A: f32[n, n]", "return np.exp(A @ A / n)", {.optimize = false}) == "cublasSgemm kernel kernel");
}

TEST_CASE("an update is in place unless another element or a later step needs the old value", "[update-in-place]") {
  CHECK(steps("x: inout[f32[n]], y: inout[f32[n]]", "x += y; y *= x") == "kernel");
  CHECK(steps("x: inout[f32[n]]", "x += x[::-1]") == "kernel kernel");
  CHECK(steps("x: host[inout[f32[n]]], y: f32[n]", "x += y") == "upload kernel download");
}

TEST_CASE("column sums join the kernel that has their rows on chip", "[fuse-totals]") {
  const auto has_totals = [](const std::string& body) {
    const Program program = scheduled("def f(x: f32[n, m], y: f32[n, m]): " + body);
    return std::get<KernelStep>(program.schedule->steps[0].work).shortcut.has_value();
  };
  CHECK(has_totals("return x.sum(1), x.sum(0)"));
  CHECK(has_totals("return np.tanh(x @ y[0]) @ x"));
  CHECK_FALSE(has_totals("return x.sum(1), y.sum(0)"));
}

TEST_CASE("column sums join that kernel however they count its rows", "[fuse-totals]") {
  for (const char* sums : {"x.sum((0, 1))", "x.sum(0).sum(0)", "x.sum(1).sum(0)", "x.reshape(a * b, m).sum(0)"}) {
    const Program program = scheduled(text("def f(x: f32[a, b, m]): return x.max(2), {}", sums));
    CHECK(std::get<KernelStep>(program.schedule->steps[0].work).shortcut.has_value());
  }
}

TEST_CASE("rows that do not fit on chip are stored by the kernel that sums their columns", "[defer-stores]") {
  const auto is_deferred = [](const std::string& x, const std::string& body) {
    const Program program =
        scheduled(text("def f(x: {}, w: f32[m, m]): c = x - x.mean(1, keepdims=True); {}", x, body));
    const auto& rows = std::get<KernelStep>(program.schedule->steps[0].work);
    REQUIRE(rows.shortcut);
    return std::ranges::none_of(rows.program.stores, &TileStore::varies);
  };
  CHECK(is_deferred("f32[n, m]", "return c, (c * x).sum(0)"));
  CHECK(is_deferred("f32[n, m]", "return c, x.sum(0)"));
  CHECK_FALSE(is_deferred("f32[n, m]", "return c @ w, (c * x).sum(0)"));
  CHECK_FALSE(is_deferred("inout[f32[n, m]]", "x[...] = c; return x.sum(0)"));
}

TEST_CASE("a kernel begins where the last one over its data ended", "[alternate-directions]") {
  const auto directions = [](const std::string& x) {
    const Program program = scheduled(text("def f(x: {}): return np.fft.fftn(x)", x));
    std::string arrows;
    for (const Step& step : program.schedule->steps)
      arrows += std::get<KernelStep>(step.work).program.is_backwards ? '<' : '>';
    return arrows;
  };
  CHECK(directions("c64[256, 256, 256]") == "><>");
  CHECK(directions("c64[256, 256]") == ">>");
}

TEST_CASE("a routine goes to the library where that is quicker", "[fuse]") {
  const std::string triangular = "return scipy.linalg.solve_triangular(A, B)";
  CHECK(steps("A: c128[b, 32, 32], B: c128[b, 32, 4]", triangular) == "kernel");
  CHECK(steps("A: c128[b, 32, 32], B: c128[b, 32, 8]", triangular).find("trsm") != std::string::npos);
  CHECK(steps("A: c64[b, 32, 32], B: c64[b, 32, m]", triangular).find("trsm") == std::string::npos);
  CHECK(steps("x: f64[b, 4096, 512]", "return np.fft.rfft2(x)") == "cufftExecD2Z");
  CHECK(steps("x: f64[2401, b]", "return np.fft.rfft(x, axis=0)") == "cufftExecD2Z");
  CHECK(steps("x: f32[2401, b]", "return np.fft.rfft(x, axis=0)") == "kernel");
  CHECK(steps("A: c64[b, 32, 32]", "return A @ A") == "cublasCgemmStridedBatched");
  CHECK(steps("x: f64[b, 4096, 512]", "return np.abs(np.fft.rfft2(x))") == "kernel kernel");
}

TEST_CASE("one block takes a large plane only if the batch is known to fill a GPU, or more is saved", "[fuse]") {
  CHECK(steps("x: c64[b, 96, 96]", "return np.fft.fft2(x)") == "kernel");
  CHECK(steps("x: c64[b, 128, 128]", "return np.fft.fft2(x)") == "kernel kernel");
  CHECK(steps("x: c128[b, 60, 100]", "return np.fft.fft2(x)") == "kernel kernel");
  CHECK(steps("x: f32[b, 128, 128]", "return np.fft.rfft2(x)") == "kernel kernel");
  CHECK(steps("x: f32[b, 128, 128]", "return np.abs(np.fft.rfft2(x))") == "kernel");
  CHECK(steps("x: c64[500, 128, 128]", "return np.fft.fft2(x)") == "kernel");
  CHECK(steps("x: c64[b, 128, 128]", "return np.fft.ifft2(np.fft.fft2(x) ** 2)") == "kernel");
}

const TileProgram& last_kernel(const Program& program) {
  return std::get<KernelStep>(program.schedule->steps.back().work).program;
}

TEST_CASE("a product with few terms or few results is a sum, if that fuses", "[fuse]") {
  CHECK(steps("x: f32[n, 4], y: f32[m, 4]", "return np.tanh(x @ y.T)") == "kernel");
  CHECK(steps("x: f32[n, 4], y: f32[m, 4]", "return x @ y.T") == "cublasSgemm");
  CHECK(steps("x: f32[n, 4], y: f32[m, 4]", "return (x @ y.T).T") == "cublasSgemm");
  CHECK(steps("x: f32[n, k], w: f32[k, 4], y: f32[n, 8]", "return (x @ w).T @ y") == "cublasSgemm cublasSgemm");
  CHECK(steps("x: f32[n, 5], y: f32[m, 5]", "return np.tanh(x @ y.T)") == "cublasSgemm kernel");
  CHECK(steps("x: f32[n, 4], y: f32[n, 8]", "return (x - 1).T @ y") == "kernel");
  CHECK(steps("x: f32[n, 4], y: f32[n, 8]", "return x.T @ y") == "cublasSgemm");
  CHECK(steps("x: f32[n, 2], v: f32[n, 2]", "K = np.exp(x @ x.T); return K @ v, K @ x") == "kernel");
}

TEST_CASE("sums over a square share no kernel in which one would go across memory", "[fuse]") {
  CHECK(steps("u: f32[n, n]", "return np.diff(u, axis=0).sum(), np.diff(u, axis=1).sum()") == "kernel kernel");
  CHECK(steps("u: f32[n, n], v: f32[n, n]", "return (u * v).sum(), u.sum()") == "kernel");
}

TEST_CASE("sums over several rows begin in the kernel of those rows", "[fuse]") {
  const Program program = scheduled(
      "def f(x: f32[b, c, p], dy: f32[b, c, p]):\n"
      "  return dy.sum((0, 2)), (dy * (x - x.mean(2, keepdims=True))).sum((0, 2))");
  CHECK(std::ranges::count_if(program.schedule->steps, [](const Step& step) { return step.reads(1); }) == 1);
}

TEST_CASE("boundaries that repeat other slices add no loads", "[fuse]") {
  const Program program = scheduled(
      "def f(x: f32[n, m]):\n"
      "  u = 2 * x; u[0] = u[1]; u[-1] = u[-2]; u[:, 0] = u[:, -2]; u[:, -1] = u[:, 1]\n"
      "  return u");
  CHECK(std::ranges::count(last_kernel(program).ops, TileOp::Kind::Load, &TileOp::kind) == 1);
}

TEST_CASE("the indices of a chain of periodic boundaries stay short", "[fuse]") {
  const Program program = scheduled(
      "def f(x: f32[n, m]):\n"
      "  u = 2 * x\n"
      "  for _ in (0, 1, 2, 3): u[0] = u[-2]; u[-1] = u[1]\n"
      "  return u");
  for (const Step& step : program.schedule->steps)
    for (const TileOp& op : std::get<KernelStep>(step.work).program.ops)
      if (op.kind == TileOp::Kind::Load) CHECK(to_string(op.index[0]).size() < 1000);
}

TEST_CASE("equal pieces of an axis are one strip, where that spares masks and work", "[fuse]") {
  const auto count_axes = [](const std::string& result) {
    return last_kernel(scheduled("def f(x: f32[n], y: f32[m]): return " + result)).axes.size();
  };
  CHECK(count_axes("np.concatenate([np.tanh(x), np.tanh(x) * x])") == 2);
  CHECK(count_axes("np.concatenate([np.tanh(x), np.tanh(y)])") == 1);
}

TEST_CASE("both ends of a pair share its distance", "[fuse]") {
  const Program program = scheduled(
      "def f(x: f32[n, 3]):\n"
      "  return value_and_grad(lambda x: np.exp(-((x[:, None] - x) ** 2).sum(2)).sum())(x)");
  REQUIRE(program.schedule->steps.size() == 2);
  CHECK(std::ranges::count(std::get<KernelStep>(program.schedule->steps[0].work).program.ops, Op::Exp, &TileOp::op) ==
        1);
}

TEST_CASE("transforms skip the lines that are padding or are cut off", "[fuse]") {
  const Program program = scheduled(
      "def f(z: c64[100, 512], H: c64[512, 512]): return np.fft.ifft2(np.fft.fft2(z, s=(512, 512)) * H)[:90]");
  std::vector<Size> lines;
  for (const Step& step : program.schedule->steps)
    lines.push_back(std::get<KernelStep>(step.work).program.extent(TileAxis::Role::Grid));
  CHECK(lines == std::vector<Size>{100, 512, 90});
  for (const Buffer& buffer : program.schedule->buffers)
    if (buffer.storage == Buffer::Storage::Temporary) CHECK(buffer.shape[0].constant() <= 100);
}

TEST_CASE("a power of a root is no divisor", "[fuse]") {
  for (const char* quotient : {"m / np.sqrt(x) ** 3", "m[:, None] / np.sqrt(x)[None] ** 2", "m * x**-1.5"}) {
    const Program program = scheduled(text("def f(x: f32[n], m: f32[n]): return {}", quotient));
    for (const Step& step : program.schedule->steps)
      CHECK(std::ranges::count(std::get<KernelStep>(step.work).program.ops, Op::Divide, &TileOp::op) == 0);
  }
}

TEST_CASE("the next kernel finishes a dot product too", "[relay-sums]") {
  const Program program = scheduled("def f(x: f32[n], y: f32[n]): return x[::-1] / (x @ y)");
  CHECK(std::get<KernelStep>(program.schedule->steps.back().work).preface.has_value());
}

TEST_CASE("the next kernel finishes a small sum", "[relay-sums]") {
  const auto is_relayed = [](const std::string& x, const std::string& body) {
    const Program program = scheduled(text("def f(x: {}, y: f32[m]): {}", x, body));
    return std::get<KernelStep>(program.schedule->steps.at(1).work).preface.has_value();
  };
  CHECK(is_relayed("f32[n]", "return y / x.sum()"));
  CHECK(is_relayed("f32[5000]", "return y / np.sqrt(x.max())"));
  CHECK_FALSE(is_relayed("f32[1000]", "return y / x.sum()"));
  CHECK(is_relayed("f32[5000000]", "return y / x.sum()"));
  CHECK_FALSE(is_relayed("f32[9000000]", "return y / x.sum()"));
  CHECK_FALSE(is_relayed("f32[n]", "return y * x.argmax()"));
  CHECK_FALSE(is_relayed("f32[n]", "return x.sum(), y + 1"));
}

}  // namespace
}  // namespace ingot::test
