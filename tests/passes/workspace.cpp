#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <map>
#include <random>

#include "ir/region.h"
#include "runtime/arrangement.h"
#include "tests/support/graphs.h"

namespace ingot::test {
namespace {

// A schedule's memory at one call.
class Call {
 public:
  Call(const Schedule& schedule, std::map<std::string, int64_t> sizes) : schedule_(schedule), sizes_(std::move(sizes)) {
    arrange(schedule.device_workspace);
    bytes = evaluate(schedule.device_workspace.end());
    for (size_t step = 0; step < schedule.steps.size(); ++step)
      for (const std::vector<int>& used : {schedule.steps[step].reads(), schedule.steps[step].writes()})
        for (const int number : used) use(number, step);
    for (size_t step = 0; step < schedule.steps.size(); ++step) visit(step);
  }

  int64_t bytes = 0, peak = 0;
  bool has_overlap = false;

 private:
  struct Temporary {
    int64_t offset, bytes;
    size_t first_step, last_step;
  };

  int64_t evaluate(const Size& size) const {
    return *substitute(size, [&](const Atom& atom) { return Size(sizes_.at(atom.name)); }).constant();
  }

  void arrange(const Workspace& workspace) {
    if (workspace.blocks.empty()) return;
    std::vector<int64_t> lifetimes;
    std::vector<int64_t> lengths;
    const auto add = [&](size_t begin, size_t end, int64_t length) {
      lifetimes.insert(lifetimes.end(), {static_cast<int64_t>(begin), static_cast<int64_t>(end)});
      lengths.push_back(length);
    };
    for (const Workspace::Block& block : workspace.blocks) add(block.begin, block.end, evaluate(block.bytes));
    for (size_t step = 0; step < schedule_.steps.size(); ++step)
      if (const auto* nested = std::get_if<RegionStep>(&schedule_.steps[step].work))
        add(step, step + 1, Call(*nested->region->body.schedule, sizes_).peak);
    runtime::Arranger arranger;
    const std::span answer = arranger.arrange(std::ssize(lengths) - std::ssize(workspace.blocks), lifetimes, lengths);
    for (size_t i = 0; i < answer.size(); ++i) sizes_[to_string(workspace.arranged.at(i))] = answer[i];
  }

  void use(int number, size_t step) {
    const Buffer& buffer = schedule_.buffers[number];
    if (buffer.storage != Buffer::Storage::Temporary) return;
    if (!temporaries_.contains(number))
      temporaries_[number] = {evaluate(buffer.offset), evaluate(buffer.bytes()), step};
    temporaries_[number].last_step = step;
  }

  void visit(size_t step) {
    std::multimap<int64_t, int64_t> lengths;  // by offset
    for (const auto& [number, held] : temporaries_)
      if (held.first_step <= step && step <= held.last_step && held.bytes > 0) lengths.emplace(held.offset, held.bytes);
    int64_t alive = 0;
    int64_t end = 0;
    for (const auto& [offset, length] : lengths) {
      has_overlap |= offset < end;
      end = offset + length;
      alive += length;
    }
    has_overlap |= end > bytes;
    if (const auto* nested = std::get_if<RegionStep>(&schedule_.steps[step].work)) {
      const Call inner(*nested->region->body.schedule, sizes_);
      has_overlap |= inner.has_overlap || evaluate(nested->offset) < end;
      bytes = std::max(bytes, evaluate(nested->offset) + inner.bytes);
      alive += inner.peak;
    }
    peak = std::max(peak, alive);
  }

  const Schedule& schedule_;
  std::map<std::string, int64_t> sizes_;
  std::map<int, Temporary> temporaries_;
};

TEST_CASE("the workspace is within a tenth of what is alive at once", "[plan-memory]") {
  const std::string body = GENERATE(
      "return np.tanh(np.tanh(np.tanh(X @ U) @ V) @ W) @ W.T @ V.T",
      "H = np.tanh(X @ U); return np.sin(np.tanh(H @ V) @ W @ W.T @ V.T + H) @ U.T",
      "g = grad(lambda U, V, W: np.sum(np.tanh(np.tanh(np.tanh(X @ U) @ V) @ W)), argnums=(0, 1, 2))(U, V, W)\n"
      "  return U - g[0], V - g[1], W - g[2]",
      "loss = lambda U, V, W: np.sum(np.tanh(np.tanh(np.tanh(X @ U) @ V) @ W))\n"
      "  for rate in (0.1, 0.2, 0.3):\n"
      "    g = grad(loss, argnums=(0, 1, 2))(U, V, W)\n"
      "    U, V, W = U - rate * g[0], V - rate * g[1], W - rate * g[2]\n"
      "  return U, V, W",
      "loss = lambda U, V, W: np.sum(np.tanh(np.tanh(np.tanh(X @ U) @ V) @ W))\n"
      "  for _ in range(e):\n"
      "    g = grad(loss, argnums=(0, 1, 2))(U, V, W)\n"
      "    U, V, W = U - g[0], V - g[1], W - g[2]\n"
      "  return np.tanh(X @ U) @ V @ W",
      "return np.fft.ifft2(np.fft.fft2(X @ U) ** 2).real @ V + np.sort(X, axis=1)[:, :1]",
      "Y = np.tanh(np.tanh(X @ U) @ V) @ W\n"
      "  for _ in range(e): Y = np.tanh(Y @ W.T) @ V.T @ V @ W\n"
      "  return Y @ W.T");
  const Program program = scheduled("def f(X: f32[a, b], U: f32[b, c], V: f32[c, d], W: f32[d, e]):\n  " + body);
  std::mt19937 random(body.size());
  CAPTURE(body);
  for (int call = 0; call < 2000; ++call) {
    std::map<std::string, int64_t> sizes;
    for (const char* name : {"a", "b", "c", "d", "e"})
      sizes[name] = static_cast<int64_t>((200 + random() % 200) << (random() % 5));
    const Call made(*program.schedule, sizes);
    CAPTURE(call);
    CHECK_FALSE(made.has_overlap);
    CHECK(made.bytes <= made.peak + made.peak / 10);
  }
}

TEST_CASE("temporaries share the workspace by lifetime", "[plan-memory]") {
  const Program chain = scheduled("def f(A: f32[128, 128]): return A @ A @ A @ A @ A @ A");
  const Size one_matrix = 128 * 128 * 4;
  CHECK(chain.schedule->steps.size() == 5);
  CHECK(Call(*chain.schedule, {}).bytes == 2 * one_matrix);
  CHECK(scheduled("def f(x: f32[n]): return np.exp(x) + 1").schedule->device_workspace.end() == 0);
}

}  // namespace
}  // namespace ingot::test
