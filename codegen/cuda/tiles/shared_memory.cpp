#include "codegen/cuda/tiles/shared_memory.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "codegen/cuda/tiles/runs.h"
#include "codegen/cuda/tiles/spots.h"

namespace ingot::codegen::cuda {
namespace {

using Stay = SharedLayout::Stay;

// What a block may have on every GPU from sm_80 on.
constexpr int64_t most_bytes = 99 << 10;
constexpr int banks = 32;
constexpr int bank_bytes = 4;
constexpr int row_bytes = banks * bank_bytes;
constexpr size_t most_samples = 12;

// One access of the first warp.
struct Sample {
  std::vector<std::array<int64_t, 3>> threads;  // number, member, and position in parts
  Size position;
  int width;
  double weight;
};

// Finds the padding with which the accesses meet least in the banks.
class PaddingSearch {
 public:
  PaddingSearch(const SharedUse& use, int parts, const Geometry& geometry)
      : use_(use), parts_(parts), geometry_(geometry) {
    add_samples(use.writes);
    add_samples(use.reads);
  }

  SharedLayout run() const {
    const int64_t in_row = row_bytes / (use_.part_bytes * parts_);
    const bool has_neighbours =
        geometry_.members > 1 && (geometry_.members_are_fastest || geometry_.lanes % warp_size != 0);
    std::vector<int64_t> periods{0, in_row};
    periods.insert(periods.end(), use_.periods.begin(), use_.periods.end());
    SharedLayout best;
    double least = std::numeric_limits<double>::infinity();
    for (const int64_t period : periods) {
      if (period >= use_.count && period > 0) continue;
      const double arithmetic = period == 0 ? 0 : extra_addresses(period);
      const int64_t most_padding =
          std::min({in_row - 1, use_.count * geometry_.members > 4096 ? period / 8 : period / 2, int64_t{15}});
      for (int64_t padding = period == 0 ? 0 : 1; padding <= most_padding; ++padding) {
        const int64_t length = use_.count + (period == 0 ? 0 : (use_.count - 1) / period * padding);
        for (int64_t gap = 0; gap < (has_neighbours ? in_row : widest_access * in_row / row_bytes); ++gap) {
          const SharedLayout layout{.period = period, .padding = padding, .member_stride = length + gap};
          const double room = static_cast<double>(layout.member_stride) / static_cast<double>(use_.count);
          if ((ideal_ + arithmetic) * (3 + room) >= least) break;
          if (const double cost = (turns(layout) + arithmetic) * (3 + room); cost < least)
            std::tie(best, least) = std::pair(layout, cost);
        }
      }
    }
    best.window = use_.count;
    best.bytes =
        (best.member_stride * geometry_.members * parts_ * use_.part_bytes + widest_access - 1) & -widest_access;
    return best;
  }

 private:
  void add_samples(const std::vector<Cell>& cells) {
    constexpr int64_t apart = 1 << 24;
    std::vector<Access> accesses;
    accesses.reserve(cells.size());
    for (const auto& [member, position, guard] : cells) accesses.push_back({member * apart + position, guard});
    const std::vector<Runs::Run> runs = join_accesses(accesses, parts_, widest_access / use_.part_bytes).runs;
    const size_t count = std::min(runs.size(), most_samples);
    for (size_t i = 0; i < count; ++i) {
      const auto& [start, guard, width] = runs[i * runs.size() / count];
      Sample& sample = samples_.emplace_back(
          Sample{{}, start, width, static_cast<double>(runs.size()) / static_cast<double>(count)});
      for (int thread = 0; thread < std::min(warp_size, geometry_.threads()); ++thread) {
        const int64_t place = geometry_.sample(start, thread);
        if (place >= 0 && geometry_.sample(guard, thread) >= 0)
          sample.threads.push_back({thread, place / (apart * parts_), place % (apart * parts_)});
      }
      ideal_ += 2 * sample.weight;
    }
  }

  // Padding is free where it leaves the addresses a constant apart.
  double extra_addresses(int64_t period) const {
    std::set<Size> plain;
    std::set<Size> padded;
    for (const Sample& sample : samples_) {
      const Size address = sample.position + floor_divide(sample.position, period * parts_);
      plain.insert(sample.position - constant_term(sample.position));
      padded.insert(address - constant_term(address));
    }
    return static_cast<double>(padded.size() - std::min(plain.size(), padded.size())) * ideal_ /
           static_cast<double>(2 * samples_.size());
  }

  // A bank serves one word in a turn, to any number of threads. Wide accesses go by half or quarter warps.
  // Each instruction counts as a turn too.
  double turns(const SharedLayout& layout) const {
    double total = 0;
    for (const Sample& sample : samples_) {
      int64_t width = std::gcd(std::gcd(sample.width, layout.period * parts_), layout.padding * parts_);
      if (geometry_.members > 1) width = std::gcd(width, layout.member_stride * parts_);
      const int64_t bytes = std::max<int64_t>(width * use_.part_bytes, bank_bytes);
      const int64_t slots = row_bytes / bytes;
      int sum = 0;
      for (auto first = sample.threads.begin(); first != sample.threads.end();) {
        std::array<int, banks> counts{};
        std::array<int64_t, warp_size> seen{};
        auto* end = seen.begin();
        for (const int64_t group = (*first)[0] / slots; first != sample.threads.end() && (*first)[0] / slots == group;
             ++first) {
          const auto [thread, member, position] = *first;
          const int64_t skipped = layout.period == 0 ? 0 : position / parts_ / layout.period * layout.padding;
          const int64_t slot =
              ((member * layout.member_stride + skipped) * parts_ + position) * use_.part_bytes / bytes;
          if (std::find(seen.begin(), end, slot) != end) continue;
          *end++ = slot;
          ++counts[slot % slots];
        }
        sum += std::ranges::max(counts);
      }
      total += sample.weight * (sum + 1) * sample.width / static_cast<double>(width);
    }
    return total;
  }

  const SharedUse& use_;
  int parts_;
  const Geometry& geometry_;
  std::vector<Sample> samples_;
  double ideal_ = 0;  // no layout takes fewer turns
};

// One part at a time, in the largest window that fits.
SharedLayout relayed_by_parts(const SharedUse& use, const Geometry& geometry) {
  for (int64_t rounds = 1;; ++rounds) {
    SharedUse first = use;
    first.count = (use.count + rounds - 1) / rounds;
    first.writes = in_window(use.writes, 0, first.count, use.count);
    first.reads = in_window(use.reads, 0, first.count, use.count);
    SharedLayout layout = PaddingSearch(first, 1, geometry).run();
    layout.stay = Stay::RelayedByParts;
    if (layout.bytes <= most_bytes) return layout;
  }
}

// Largest first, each at the lowest offset that is free for its lifetime.
int64_t allocate(SharedPlan& plan) {
  struct Stint {
    SharedLayout* layout;
    int first, last;
  };
  std::vector<Stint> stints;
  for (auto& [name, layout] : plan.layouts) {
    const SharedUse& use = plan.uses.at(name);
    stints.push_back({&layout, use.first, layout.stay == Stay::Resident ? use.last : use.first});
  }
  std::ranges::stable_sort(stints, std::greater(), [](const Stint& stint) { return stint.layout->bytes; });
  int64_t end = 0;
  for (auto stint = stints.begin(); stint != stints.end(); ++stint) {
    SharedLayout& own = *stint->layout;
    const auto is_in_the_way = [&](const Stint& other) {
      return other.first <= stint->last && stint->first <= other.last &&
             other.layout->offset < own.offset + own.bytes && own.offset < other.layout->offset + other.layout->bytes;
    };
    own.offset = 0;
    for (auto other = stints.begin(); (other = std::find_if(stints.begin(), stint, is_in_the_way)) != stint;)
      own.offset = other->layout->offset + other->layout->bytes;
    end = std::max(end, own.offset + own.bytes);
  }
  return end;
}

}  // namespace

std::vector<Cell> in_window(std::vector<Cell> cells, int64_t first, int64_t window, int64_t count) {
  for (Cell& cell : cells) {
    cell.position = cell.position - first;
    if (first > 0) cell.guard = both(cell.guard, cell.position);
    if (first + window < count) cell.guard = both(cell.guard, window - 1 - cell.position);
  }
  return cells;
}

Size SharedLayout::address(const Cell& cell) const {
  const Size skipped = period == 0 ? 0 : floor_divide(cell.position, period) * padding;
  return recombine(cell.member * member_stride + cell.position + skipped);
}

bool SharedPlan::lay_out(const Geometry& geometry) {
  std::erase_if(uses, [](const auto& entry) { return entry.second.reads.empty(); });
  for (const auto& [name, use] : uses) {
    SharedLayout& layout = layouts[name] = PaddingSearch(use, use.parts, geometry).run();
    if (layout.bytes > most_bytes && !use.has_late_reads) layout = relayed_by_parts(use, geometry);
    if (layout.window < use.count && !is_frugal) return false;
  }
  while ((bytes = allocate(*this)) > most_bytes) {
    const auto saving = [&](const auto& entry) {
      return entry.second.stay == Stay::Resident && !uses.at(entry.first).has_late_reads ? entry.second.bytes : 0;
    };
    auto& largest = *std::ranges::max_element(layouts, {}, saving);
    if (saving(largest) == 0) return false;
    largest.second.stay = Stay::Relayed;
  }
  return true;
}

}  // namespace ingot::codegen::cuda
