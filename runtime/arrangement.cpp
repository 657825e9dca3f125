// Blocks are placed one after another, each as low as it fits. The best order is hard to find, but a good one is not:
// the largest go first, and then those that stick out are moved ahead.
#include "runtime/arrangement.h"

#include <limits>
#include <numeric>
#include <random>
#include <tuple>

namespace ingot::runtime {
namespace {

// These bound the search to some tens of milliseconds. Work is in pairs of blocks that it compares.
constexpr size_t most_tries = 1 << 13;
constexpr size_t most_work = 1 << 24;
constexpr size_t ambitious_tries = 256;

struct Block {
  int64_t begin, end, bytes;
  int64_t offset = 0;

  bool is_alive_with(const Block& other) const { return begin < other.end && other.begin < end; }
  int64_t top() const { return offset + bytes; }
};

int64_t most_alive(std::span<const Block> blocks) {
  std::vector<std::pair<int64_t, int64_t>> changes;  // a step, and bytes
  for (const Block& block : blocks)
    changes.insert(changes.end(), {{block.begin, block.bytes}, {block.end, -block.bytes}});
  std::ranges::sort(changes);
  int64_t alive = 0;
  int64_t most = 0;
  for (const auto& [step, bytes] : changes) most = std::max(most, alive += bytes);
  return most;
}

class Search {
 public:
  Search(std::vector<Block> blocks, size_t open_count)
      : blocks_(std::move(blocks)), order_(blocks_.size() - open_count) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, std::greater(), [&](size_t block) { return blocks_[block].bytes; });
  }

  std::vector<int64_t> run() {
    int64_t height = place_all();
    int64_t least = height;
    std::vector<int64_t> best = answer();
    const size_t tries = order_.size() > 1 ? std::min(most_tries, most_work / blocks_.size() / blocks_.size()) : 0;
    const int64_t peak = most_alive(blocks_);
    for (size_t made = 0; made < tries && least - peak > peak / (made < ambitious_tries ? 32 : 12); ++made) {
      const std::vector<size_t> order = order_;
      const std::vector<Block> blocks = blocks_;
      move_ahead(culprit());
      const int64_t tried = place_all();
      if (tried < least) best = answer();
      least = std::min(least, tried);
      // A step back now and then leads out of a dead end.
      if (tried <= height || random_() % 8 == 0)
        height = tried;
      else
        std::tie(order_, blocks_) = std::tie(order, blocks);
    }
    return best;
  }

 private:
  int64_t place_all() {
    from_below_.clear();
    for (const size_t number : order_) {
      Block& block = blocks_[number];
      find_room(block, true);
      from_below_.insert(std::ranges::upper_bound(from_below_, block.offset, {}, &Block::offset), block);
    }
    for (Block& open : std::span(blocks_).subspan(order_.size())) find_room(open, false);
    return std::ranges::max(blocks_, {}, &Block::top).top();
  }

  void find_room(Block& block, bool takes_gaps) const {
    block.offset = 0;
    for (const Block& other : from_below_) {
      if (takes_gaps && block.top() <= other.offset) return;
      if (block.is_alive_with(other)) block.offset = std::max(block.offset, other.top());
    }
  }

  // The position in the order of some block that is alive with the highest, or is that.
  size_t culprit() {
    const Block highest = std::ranges::max(blocks_, {}, &Block::top);
    size_t chosen = random_() % order_.size();
    for (size_t position = 0, seen = 0; position < order_.size(); ++position)
      if (blocks_[order_[position]].is_alive_with(highest) && random_() % ++seen == 0) chosen = position;
    return chosen;
  }

  void move_ahead(size_t position) {
    const auto moved = order_.begin() + static_cast<ptrdiff_t>(position);
    std::rotate(moved - static_cast<ptrdiff_t>(random_() % (position + 1)), moved, moved + 1);
  }

  std::vector<int64_t> answer() const {
    std::vector<int64_t> words;
    words.reserve(blocks_.size() + 1);
    for (const Block& block : blocks_) words.push_back(block.offset);
    int64_t end = 0;
    for (const Block& block : from_below_) end = std::max(end, block.top());
    words.push_back(end);
    return words;
  }

  std::vector<Block> blocks_;  // the open ones last
  std::vector<size_t> order_;  // of the others
  std::vector<Block> from_below_;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): a plan and its run must get the same answer
};

}  // namespace

std::span<const int64_t> Arranger::arrange(int64_t open_count, std::span<const int64_t> lifetimes,
                                           std::span<const int64_t> bytes) {
  key_.clear();
  key_.add(open_count);
  key_.add(lifetimes);
  key_.add(bytes);
  if (const std::vector<int64_t>* known = known_.find(key_)) return *known;

  // No memory is this large, and the sum of all cannot overflow.
  const int64_t most_bytes = std::numeric_limits<int64_t>::max() / 2 / std::ssize(bytes);
  std::vector<Block> given;
  given.reserve(bytes.size());
  for (size_t i = 0; i < bytes.size(); ++i)
    given.push_back({lifetimes[2 * i], lifetimes[2 * i + 1], std::clamp<int64_t>(bytes[i], 0, most_bytes)});
  std::vector<int64_t> answer = Search(std::move(given), open_count).run();
  return known_.use(key_) = std::move(answer);
}

}  // namespace ingot::runtime
