// Temporaries are stacked in one order, each on top of those before it that are alive at the same time. Any order is
// right for all sizes, so the order is picked by trying it on a few.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "ir/region.h"
#include "passes/passes.h"

namespace ingot {
namespace {

// Enough for any vector access and any library.
constexpr int64_t alignment = 256;
constexpr size_t trials = 32;
// Bounds the search, in steps of lifetimes that it goes through.
constexpr int64_t most_work = 1 << 19;

// Bytes, with each set of sizes that is tried.
using Amounts = std::array<float, trials>;

Amounts operator+(Amounts a, const Amounts& b) {
  std::ranges::transform(a, b, a.begin(), std::plus());
  return a;
}

Amounts larger(Amounts a, const Amounts& b) {
  std::ranges::transform(a, b, a.begin(), [](float x, float y) { return std::max(x, y); });
  return a;
}

Amounts amounts_of(const Size& bytes) {
  Amounts amounts{};
  for (size_t trial = 0; trial < trials; ++trial) {
    const auto value_of = [&](const Atom& variable) {
      const size_t noise = combine_hashes(combine_hashes(variable.hash, trial), trial) >> 32;
      return std::min(std::exp2(6 + static_cast<double>(noise % 100) / 16), static_cast<double>(variable.bounds.high));
    };
    amounts[trial] = static_cast<float>(std::clamp(approximate(bytes, value_of), 0.0, 1e30));
  }
  return amounts;
}

// A temporary, and the steps from its first to its last.
struct Block {
  int buffer;
  size_t begin, end;
  Size bytes;
  Amounts amounts;
};

class Planner {
 public:
  Planner(const Schedule& schedule, Place place) : on_top_(schedule.steps.size()) {
    std::vector<size_t> ends(schedule.buffers.size());
    for (size_t i = 0; i < schedule.steps.size(); ++i)
      for (const std::vector<int>& used : {schedule.steps[i].reads(), schedule.steps[i].writes()})
        for (const int buffer : used) ends[buffer] = i + 1;

    for (size_t i = 0; i < schedule.steps.size(); ++i) {
      const Step& step = schedule.steps[i];
      if (const auto* nested = std::get_if<RegionStep>(&step.work))
        on_top_[i] = Planner(*nested->region->body.schedule, place).peak_;
      for (const int number : step.writes()) {
        const Buffer& buffer = schedule.buffers[number];
        if (buffer.storage != Buffer::Storage::Temporary || buffer.place != place || ends[number] == 0) continue;
        const Size bytes = ceil_divide(buffer.bytes() * buffer.has_own_memory(), alignment) * alignment;
        // A twin holds the carry from one trip to the next, so it must not move when other sizes change.
        if (buffer.twin)
          twins_.push_back({number, 0, on_top_.size(), bytes, amounts_of(bytes)});
        else
          order_.push_back({number, i, ends[number], bytes, amounts_of(bytes)});
        ends[number] = 0;
      }
    }

    std::vector<Amounts> alive = on_top_;
    for (const std::vector<Block>* blocks : {&twins_, &order_})
      for (const Block& block : *blocks)
        for (Amounts& amounts : during(block, alive)) amounts = amounts + block.amounts;
    peak_ = std::reduce(alive.begin(), alive.end(), Amounts{}, larger);
  }

  // From the bottom up.
  std::vector<Block> best_order() {
    order_by_shelves();
    // Upside down it is as high, but may leave more room for a region. No single move leads there.
    std::vector<Block> other(order_.rbegin(), order_.rend());
    const float least = improve_order();
    std::swap(order_, other);
    if (improve_order() >= least) std::swap(order_, other);
    twins_.insert(twins_.end(), order_.begin(), order_.end());
    return std::move(twins_);
  }

  template <class T>
  static std::span<T> during(const Block& block, std::vector<T>& by_step) {
    return std::span(by_step).subspan(block.begin, block.end - block.begin);
  }

 private:
  // Blocks of like size that follow each other in time share a shelf.
  void order_by_shelves() {
    std::vector<std::vector<Block>> shelves;
    for (const Block& block : order_) {
      const auto misfit = [&](const std::vector<Block>& shelf) {
        const Block& last = shelf.back();
        if (last.end > block.begin) return std::numeric_limits<int>::max();
        return last.bytes == block.bytes ? 0 : 1 + std::abs(degree(last.bytes) - degree(block.bytes));
      };
      auto shelf = std::ranges::min_element(shelves, {}, misfit);
      if (shelf == shelves.end() || shelf->back().end > block.begin) shelf = shelves.emplace(shelves.end());
      shelf->push_back(block);
    }
    order_.clear();
    for (const std::vector<Block>& shelf : shelves) order_.insert(order_.end(), shelf.begin(), shelf.end());
  }

  // Gives the waste that is left. A move that changes nothing is kept, since it may open the way for another.
  float improve_order() {
    work_ = 0;
    float least = waste();
    for (int idle_sweeps = 0; idle_sweeps < 3; ++idle_sweeps) {
      for (size_t from = 0; from < order_.size(); ++from) {
        for (size_t to = 0; to < order_.size(); ++to) {
          if (least < 1e-6F || work_ > most_work) return least;
          move(from, to);
          const float tried = waste();
          if (tried > least) move(to, from);
          if (tried < least) idle_sweeps = 0;
          least = std::min(least, tried);
        }
      }
    }
    return least;
  }

  void move(size_t from, size_t to) {
    const auto at = [&](size_t position) { return order_.begin() + static_cast<ptrdiff_t>(position); };
    from < to ? std::rotate(at(from), at(from + 1), at(to + 1)) : std::rotate(at(to), at(from), at(from + 1));
  }

  float waste() {
    std::vector<Amounts> heights(on_top_.size());
    for (const std::vector<Block>* blocks : {&twins_, &order_}) {
      for (const Block& block : *blocks) {
        const std::span<Amounts> beneath = during(block, heights);
        std::ranges::fill(beneath, std::reduce(beneath.begin(), beneath.end(), Amounts{}, larger) + block.amounts);
        work_ += std::ssize(beneath);
      }
    }
    Amounts highest{};
    for (size_t step = 0; step < heights.size(); ++step) highest = larger(highest, heights[step] + on_top_[step]);
    work_ += std::ssize(heights);
    float sum = 0;
    for (size_t trial = 0; trial < trials; ++trial) {
      const float excess = (highest[trial] - peak_[trial]) / std::max(peak_[trial], 1.0F);
      sum += excess * excess;
    }
    return sum;
  }

  std::vector<Amounts> on_top_;  // by step: what a region's body needs
  std::vector<Block> twins_, order_;
  Amounts peak_{};
  int64_t work_ = 0;
};

// Naming a maximum keeps the offsets above it small.
Size highest_of(std::span<const Size> heights, Schedule& schedule) {
  std::vector<Size> peaks{0};
  for (const Size& height : std::set(heights.begin(), heights.end())) {
    if (std::ranges::any_of(peaks, [&](const Size& peak) { return provably_nonnegative(peak - height); })) continue;
    std::erase_if(peaks, [&](const Size& peak) { return provably_nonnegative(height - peak); });
    peaks.push_back(height);
  }
  if (peaks.size() == 1) return peaks[0];
  const Size value = std::accumulate(peaks.begin() + 1, peaks.end(), peaks[0], max);
  auto level = std::ranges::find(schedule.levels, value, &Level::value);
  if (level == schedule.levels.end())
    level = schedule.levels.insert(level, {Size::variable(text("level.{}", schedule.levels.size())), value});
  return level->variable;
}

Size lay_out_workspace(Schedule& schedule, Place place) {
  std::vector<Size> heights(schedule.steps.size());
  for (const Block& block : Planner(schedule, place).best_order()) {
    const std::span<Size> beneath = Planner::during(block, heights);
    const Size offset = schedule.buffers[block.buffer].offset = highest_of(beneath, schedule);
    std::ranges::fill(beneath, offset + block.bytes);
  }
  for (size_t i = 0; i < heights.size(); ++i)
    if (auto* nested = std::get_if<RegionStep>(&schedule.steps[i].work); nested && schedule.steps[i].place == place)
      nested->offset = heights[i];
  return highest_of(heights, schedule);
}

}  // namespace

void plan_memory(Program& program, const PassOptions&) {
  Schedule& schedule = *program.schedule;
  schedule.device_workspace = lay_out_workspace(schedule, Place::Device);
  schedule.host_workspace = lay_out_workspace(schedule, Place::Host);
}

}  // namespace ingot
