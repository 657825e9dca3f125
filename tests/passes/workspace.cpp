#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <map>
#include <random>

#include "ir/region.h"
#include "tests/support/graphs.h"

namespace ingot::test {
namespace {

// A schedule's memory at one call.
class Workspace {
 public:
  Workspace(const Schedule& schedule, std::map<std::string, int64_t> sizes)
      : schedule_(schedule), sizes_(std::move(sizes)) {
    for (const auto& [variable, value] : schedule.levels) sizes_[to_string(variable)] = evaluate(value);
    bytes = evaluate(schedule.device_workspace);
    for (size_t step = 0; step < schedule.steps.size(); ++step) visit(step);
  }

  int64_t bytes = 0, peak = 0;
  bool has_overlap = false;

 private:
  int64_t evaluate(const Size& size) const {
    return *substitute(size, [&](const Atom& atom) { return Size(sizes_.at(atom.name)); }).constant();
  }

  void visit(size_t step) {
    std::multimap<int64_t, int64_t> lengths;  // by offset
    for (int number = 0; number < std::ssize(schedule_.buffers); ++number) {
      const Buffer& buffer = schedule_.buffers[number];
      const auto uses = [&](const Step& other) { return other.reads(number) || other.writes(number); };
      if (buffer.storage == Buffer::Storage::Temporary && evaluate(buffer.bytes()) > 0 &&
          std::ranges::any_of(std::span(schedule_.steps).first(step + 1), uses) &&
          std::ranges::any_of(std::span(schedule_.steps).subspan(step), uses))
        lengths.emplace(evaluate(buffer.offset), evaluate(buffer.bytes()));
    }
    int64_t alive = 0;
    int64_t end = 0;
    for (const auto& [offset, length] : lengths) {
      has_overlap |= offset < end;
      end = offset + length;
      alive += length;
    }
    has_overlap |= end > bytes;
    if (const auto* nested = std::get_if<RegionStep>(&schedule_.steps[step].work)) {
      const Workspace inner(*nested->region->body.schedule, sizes_);
      has_overlap |= inner.has_overlap || evaluate(nested->offset) < end;
      bytes = std::max(bytes, evaluate(nested->offset) + inner.bytes);
      alive += inner.peak;
    }
    peak = std::max(peak, alive);
  }

  const Schedule& schedule_;
  std::map<std::string, int64_t> sizes_;
};

// One order of the temporaries has to serve all sizes, and cannot be the best for each.
TEST_CASE("at nearly all sizes, the workspace is within a tenth of what is alive at once", "[plan-memory]") {
  const std::string body = GENERATE(
      "return np.tanh(np.tanh(np.tanh(X @ U) @ V) @ W) @ W.T @ V.T",
      "H = np.tanh(X @ U); return np.sin(np.tanh(H @ V) @ W @ W.T @ V.T + H) @ U.T",
      "g = grad(lambda U, V, W: np.sum(np.tanh(np.tanh(np.tanh(X @ U) @ V) @ W)), argnums=(0, 1, 2))(U, V, W)\n"
      "  return U - g[0], V - g[1], W - g[2]",
      "return np.fft.ifft2(np.fft.fft2(X @ U) ** 2).real @ V + np.sort(X, axis=1)[:, :1]",
      "Y = np.tanh(np.tanh(X @ U) @ V) @ W\n"
      "  for _ in range(e): Y = np.tanh(Y @ W.T) @ V.T @ V @ W\n"
      "  return Y @ W.T");
  const Program program = scheduled("def f(X: f32[a, b], U: f32[b, c], V: f32[c, d], W: f32[d, e]):\n  " + body);
  std::mt19937 random(body.size());
  int wasteful_calls = 0;
  CAPTURE(body);
  for (int call = 0; call < 40; ++call) {
    std::map<std::string, int64_t> sizes;
    for (const char* name : {"a", "b", "c", "d", "e"})
      sizes[name] = static_cast<int64_t>((200 + random() % 200) << (random() % 5));
    const Workspace workspace(*program.schedule, sizes);
    CAPTURE(call);
    CHECK_FALSE(workspace.has_overlap);
    wasteful_calls += workspace.bytes > workspace.peak + workspace.peak / 10 ? 1 : 0;
  }
  CHECK(wasteful_calls <= 1);
}

TEST_CASE("temporaries share the workspace by lifetime", "[plan-memory]") {
  const Program chain = scheduled("def f(A: f32[128, 128]): return A @ A @ A @ A @ A @ A");
  const Size one_matrix = 128 * 128 * 4;
  CHECK(chain.schedule->steps.size() == 5);
  CHECK(chain.schedule->device_workspace == 2 * one_matrix);
  CHECK(scheduled("def f(x: f32[n]): return np.exp(x) + 1").schedule->device_workspace == 0);
}

}  // namespace
}  // namespace ingot::test
