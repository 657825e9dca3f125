#include <algorithm>
#include <catch2/catch_test_macros.hpp>

#include "ir/region.h"
#include "tests/support/graphs.h"

namespace ingot::test {
namespace {

std::string loop(const std::string& parameters, const std::string& trip) {
  return text("def f({}, trips: int):\n  for t in range(trips):\n    {}\n  return x\n", parameters, trip);
}

Schedule body_of(const std::string& source, const PassOptions& options = {}) {
  const Program program = scheduled(source, options);
  for (const Step& step : program.schedule->steps)
    if (const auto* nested = std::get_if<RegionStep>(&step.work)) return nested->region->body.schedule.value();
  return {};
}

bool loops_in_its_kernel(const Schedule& body) {
  return body.steps.size() == 1 && std::get<KernelStep>(body.steps[0].work).program.trip.varies();
}

bool is_hoisted(Op op, const std::string& source) {
  return std::ranges::count(live_nodes(program_after("hoist-invariants", source).function), op, &Value::op) > 0;
}

TEST_CASE("dear work that no trip changes comes before the loop", "[hoist-invariants]") {
  CHECK(is_hoisted(Op::Tanh, loop("x: f32[n], w: f32[n]", "x = x * np.tanh(w)")));
  CHECK(is_hoisted(Op::Reduce, loop("x: f32[n], w: f32[n, m]", "x = x / np.sum(w, axis=1)")));
}

TEST_CASE("so does lighter work that would get a kernel in each trip", "[hoist-invariants]") {
  CHECK(is_hoisted(Op::Divide, loop("x: f32[n, m], w: f32[m]", "x = x + 1 / w")));
  CHECK_FALSE(is_hoisted(Op::Divide, loop("x: f32[m], w: f32[m]", "x = x + 1 / w")));
  CHECK(loops_in_its_kernel(
      body_of(loop("x: c64[n, 256]", "k = np.arange(256); x = np.fft.fft(x) * (1j * k * (k < 85))"))));
}

TEST_CASE("so does any work on a factor that a library would not do itself", "[hoist-invariants]") {
  const char* parameters = "x: f32[n, m], w: f32[m, m], v: f32[m, m]";
  CHECK(is_hoisted(Op::Add, loop(parameters, "x = np.sin(x) @ (2 * (w + v)).T")));
  CHECK_FALSE(is_hoisted(Op::Multiply, loop(parameters, "x = np.sin(x) @ (2 * w).T")));
}

TEST_CASE("work stays in the loop if it changes, is cheap, or would be large to store", "[hoist-invariants]") {
  CHECK_FALSE(is_hoisted(Op::Tanh, loop("x: f32[n], w: f32[n]", "x = x * np.tanh(w * t)")));
  CHECK_FALSE(is_hoisted(Op::Multiply, loop("x: f32[n], w: f32[n]", "x = x + w * w")));
  CHECK_FALSE(is_hoisted(Op::Tanh, loop("x: f32[n], w: f32[n]", "x = np.sum(np.tanh(w[:, None] - w) * x, axis=1)")));
}

TEST_CASE("a loop moves into its kernel only if no point needs another", "[fuse-trips]") {
  CHECK(loops_in_its_kernel(body_of(loop("x: f32[n]", "x = np.sin(x) + t"))));
  CHECK(loops_in_its_kernel(body_of(loop("x: c64[n, 256]", "x = np.fft.fft(x) * np.abs(x)"))));
  CHECK_FALSE(loops_in_its_kernel(body_of(loop("x: f32[n]", "x = x + np.roll(x, 1)"))));
  CHECK_FALSE(loops_in_its_kernel(body_of(loop("x: f32[n]", "x = x / np.sum(x)"))));
  CHECK_FALSE(loops_in_its_kernel(body_of(loop("x: f32[n]", "x = np.sin(x)"), {.target = Target::Cpu})));
}

TEST_CASE("a loop with a history moves into its kernel if each point keeps to a line of it", "[fuse-trips]") {
  const auto is_in_its_kernel = [](const std::string& next) {
    return loops_in_its_kernel(
        body_of(text("def f(y: inout[f32[m, n]]):\n  for t in range(m - 3, 0, -1):\n    y[t] = {}\n", next)));
  };
  CHECK(is_in_its_kernel("y[t] + y[t + 1] * y[t + 2] - y[t - 1]"));
  CHECK_FALSE(is_in_its_kernel("y[t // 2] + 1"));
  CHECK_FALSE(is_in_its_kernel("y[t + 1, ::-1] + 1"));
}

TEST_CASE("a first value leaves out what a loop overwrites unread", "[skip-overwritten]") {
  const auto points = [](const std::string& next, const std::string& range = "2, 45") {
    const Program program = scheduled(
        text("def f(x: f32[50, 7]):\n  y = x * 2\n  for t in range({}):\n    y[t] = {}\n  return y\n", range, next));
    return std::get<KernelStep>(program.schedule->steps[0].work).program.extent(TileAxis::Role::Grid);
  };
  CHECK(points("y[t - 2] + x[t]") == 7 * 7);
  CHECK(points("y[t - 2] + y[t]") == 50 * 7);
  CHECK(points("y[t + 1] + x[t]") == 50 * 7);
  CHECK(points("y[t + 1] + x[t]", "44, 1, -1") == 7 * 7);
  CHECK(points("x[t] / np.sum(x[t])") == 7 * 7);
  CHECK(points("x[t] / np.sum(y)") == 50 * 7);
  CHECK(points("x[t] / np.sum(x[t])", "2, 45, 2") == 50 * 7);
}

// The steps of the loops within loops over blocks of trips, and otherwise of the loops themselves.
std::vector<Schedule> trips_of(const Schedule& schedule) {
  std::vector<Schedule> bodies;
  for (const Step& step : schedule.steps) {
    const auto* nested = std::get_if<RegionStep>(&step.work);
    if (nested == nullptr) continue;
    const Schedule& body = *nested->region->body.schedule;
    const std::vector<Schedule> inner = trips_of(body);
    bodies.push_back(inner.empty() ? body : inner[0]);
  }
  return bodies;
}

int64_t products_in_trips(const std::string& trip, const std::string& result = "_f(x, W, U, s)") {
  const Program program =
      scheduled(text("def _f(x, W, U, s):\n  y, A = np.zeros_like(x), U\n  for i in range(1, len(x)):\n    {}\n"
                     "  return np.sum(np.sin(y)) + np.sum(A * A) + np.sum(s)\n"
                     "def f(x: f32[t, b, h], W: f32[h, h], U: f32[h, h], s: f32[b, h]):\n  return {}\n",
                     trip, result));
  const auto is_product = [](const Step& step) { return std::holds_alternative<ProductStep>(step.work); };
  int64_t count = 0;
  for (const Schedule& body : trips_of(*program.schedule)) count += std::ranges::count_if(body.steps, is_product);
  return count;
}

TEST_CASE("a trip keeps only the products that the next one needs", "[batch-products]") {
  const char* step = "s = np.tanh(x[i] @ W + s @ U); y[i] = s @ W.T + 1";
  CHECK(products_in_trips(step) == 1);
  CHECK(products_in_trips("s = np.tanh(x[i] @ W + s @ U)", "grad(_f, (0, 1, 2))(x, W, U, s)") == 2);
  CHECK(products_in_trips("s = np.sin(s) + np.tanh(x[i - 1] @ W) @ U.T") == 0);
  CHECK(products_in_trips("s = np.sin(s); A = A + s.T @ x[i - 1]") == 1);
}

TEST_CASE("batched products take the memory of a block of trips, however many there are", "[batch-products]") {
  const Schedule blocks = body_of(
      "def f(x: f32[t, 1024, 64], W: f32[4096, 1024], s: f32[4096, 64]):\n"
      "  for i in range(t):\n    s = np.tanh(W @ x[i] + s)\n  return s\n");
  const auto is_product = [](const Step& step) { return std::holds_alternative<ProductStep>(step.work); };
  REQUIRE(trips_of(blocks).size() == 1);
  CHECK(std::ranges::count_if(blocks.steps, is_product) == 1);
  for (const Buffer& buffer : blocks.buffers)
    if (buffer.storage == Buffer::Storage::Temporary) CHECK(buffer.bytes().bounds().high <= 64 << 20);
}

TEST_CASE("a trip of a recurrent network's gradient has one kernel beside its product", "[batch-products]") {
  const Program program = scheduled(
      "def _f(x, W, U, s):\n  for i in range(len(x)):\n    s = np.tanh(x[i] @ W + s @ U)\n  return np.sum(s)\n"
      "def f(x: f32[t, b, k], W: f32[k, h], U: f32[h, h], s: f32[b, h]):\n  return grad(_f, (1, 2))(x, W, U, s)\n");
  std::vector<size_t> steps;
  for (const Schedule& body : trips_of(*program.schedule)) steps.push_back(body.steps.size());
  CHECK(steps == std::vector<size_t>{2, 2});
}

TEST_CASE("a write through several views touches only its elements", "[update-in-place]") {
  for (const char* write : {"x[t][1::2]", "x.T[1::2, t]", "x[None, 1:][0].T[::-1][:, t]"}) {
    CAPTURE(write);
    const Schedule body = body_of(loop("x: inout[f32[n, m]]", text("{} = t", write)), {.target = Target::Cpu});
    REQUIRE(body.steps.size() == 1);
    CHECK(std::get<KernelStep>(body.steps[0].work).program.axes.size() == 1);
  }
}

TEST_CASE("a point takes all of a few components that need each other", "[unroll-carries]") {
  CHECK(loops_in_its_kernel(body_of(loop("x: f32[n, 3]", "x = x * x[:, ::-1]"))));
  CHECK(loops_in_its_kernel(body_of(loop("x: f32[n, 3]", "x = np.concatenate([x[:, 1:], -x[:, :1]], axis=1)"))));
  CHECK_FALSE(loops_in_its_kernel(body_of(loop("x: f32[n, 30]", "x = x * x[:, ::-1]"))));
  CHECK_FALSE(loops_in_its_kernel(body_of(loop("x: f32[n, 3]", "x = x * x[::-1, ::-1]"))));
}

TEST_CASE("a loop stays out of a kernel that transposes what each trip reads", "[fuse-trips]") {
  const char* parameters = "x: f32[n, n], y: f32[trips, n, n]";
  CHECK(loops_in_its_kernel(body_of(loop(parameters, "x = x / 2 + y[t]"))));
  CHECK_FALSE(loops_in_its_kernel(body_of(loop(parameters, "x = x / 2 + y[t].T"))));
}

TEST_CASE("an assertion that no trip changes does not keep a loop out of its kernel", "[hoist-invariants]") {
  CHECK(loops_in_its_kernel(body_of(loop("x: f32[n, 4, 1], A: f32[n, 4, 4]", "x = np.linalg.solve(A, x)"))));
}

TEST_CASE("only a carry that cannot be updated in place gets a second buffer", "[alternate-carries]") {
  const auto twins = [](const std::string& trip) {
    return std::ranges::count_if(body_of(loop("x: f32[n]", trip)).buffers,
                                 [](const Buffer& buffer) { return buffer.twin.has_value(); });
  };
  CHECK(twins("x = x + np.roll(x, 1)") == 1);
  CHECK(twins("x = x / np.sum(x)") == 0);
}

TEST_CASE("a library writes straight into a carry that it does not read", "[update-in-place]") {
  CHECK(body_of(loop("x: f32[n, n], A: f32[n, n]", "x = A @ np.tanh(x)")).steps.size() == 2);
  CHECK(body_of(loop("x: f32[n, n], A: f32[n, n]", "x = A @ x")).steps.size() == 2);
}

// The most sizes that multiply in the grid of a kernel that runs in each trip, and in a temporary.
std::pair<int, int> degrees_of(const std::string& trip, const std::string& derivative) {
  const std::string source = text(
      "def _f(a, x, k):\n  y, h, z = np.sin(x), a * a, x.T\n  for i in range(1, x.shape[0]):\n    {}\n"
      "  return np.sum(y * y) + np.sum(h)\n"
      "def f(a: f32[n], x: f32[t, n], k: i64[t]):\n  return {}\n",
      trip, derivative);
  const Program program = scheduled(source);
  int work = 0;
  int memory = 0;
  for (const Buffer& buffer : program.schedule->buffers) memory = std::max(memory, degree(buffer.bytes()));
  for (const Step& step : program.schedule->steps)
    if (const auto* nested = std::get_if<RegionStep>(&step.work))
      for (const Step& inner : nested->region->body.schedule->steps)
        work = std::max(work, degree(std::get<KernelStep>(inner.work).program.extent(TileAxis::Role::Grid)));
  return {work, memory};
}

TEST_CASE("a trip of a derivative touches and keeps no more than the rows that it needs", "[differentiate]") {
  for (const char* trip :
       {"h = np.tanh(h + x[i])", "h = np.tanh(h * z[:, i])", "h = np.tanh(h * x[k[i]])", "h = h * x[i]; y[i] = h",
        "y[i] = np.tanh(a * y[i - 1]) + x[i]", "y[i] *= y[i - 1]", "y[i - 1] = y[i] * y[i - 1]; h = h * y[i - 1]"}) {
    CAPTURE(trip);
    CHECK(degrees_of(trip, "grad(_f, (0, 1))(a, x, k)") == std::pair(1, 2));
    CHECK(degrees_of(trip, "jvp(lambda a, x: _f(a, x, k), (a, x), (a, x))") == std::pair(1, 2));
  }
}

TEST_CASE("the trips back share a kernel, in spite of local variables and a scalar's gradient", "[differentiate]") {
  const Program program = scheduled(
      "def _f(x, z, s):\n  for i in range(len(z)):\n    u = s * z[i]\n    x = x * np.exp(u)\n  return np.sum(x)\n"
      "def f(x: f32[n], z: f32[t, n], s: f32):\n  return grad(_f, (0, 1, 2))(x, z, s)\n");
  const auto is_one_kernel = [](const Step& step) {
    const auto* nested = std::get_if<RegionStep>(&step.work);
    return nested != nullptr && looping_kernel(*nested->region) != nullptr;
  };
  CHECK(std::ranges::count_if(program.schedule->steps, is_one_kernel) == 2);
}

TEST_CASE("a write under a condition on data touches only its window", "[trim-regions]") {
  const Schedule body =
      body_of("def f(x: inout[f32[m, n]], h: f32[n], s: f32[m]):\n  for i in range(m):\n    if s[i] > 0: x[i] = h\n");
  REQUIRE(body.steps.size() == 1);
  CHECK(std::get<KernelStep>(body.steps[0].work).program.axes.size() == 1);
}

TEST_CASE("the gradient of a variance needs no sum of its own", "[differentiate]") {
  const Program program =
      program_after("simplify", "def f(x: f32[n, m]):\n  return grad(lambda x: np.sum(np.var(x, axis=1)))(x)\n");
  CHECK(std::ranges::count(live_nodes(program.function), Op::Reduce, &Value::op) == 1);
}

}  // namespace
}  // namespace ingot::test
