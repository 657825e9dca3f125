#include "runtime/cpu/argsort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

namespace ingot::runtime {
namespace {

constexpr int64_t longest_network = 128, min_keys_per_task = 4096, max_tasks = 256;
constexpr int64_t rows_abreast = 8;
// Above such a word, a 1 makes the bits of a normal double.
constexpr int word_bits = 61;

// The key as an unsigned number in the same order. It has no branch, since signs are hard to predict.
template <class Key>
uint64_t rank(Key key) {
  using Bits = std::conditional_t<sizeof(Key) == 4, uint32_t, uint64_t>;
  constexpr Bits sign = ~(~Bits{0} >> 1);
  const auto bits = std::bit_cast<Bits>(key);
  if constexpr (std::is_integral_v<Key>) return std::is_signed_v<Key> ? bits ^ sign : bits;
  const Bits magnitude = bits & ~sign, if_negative = Bits{0} - bits / sign;
  const Bits if_nan = Bits{0} - (magnitude > std::bit_cast<Bits>(std::numeric_limits<Key>::infinity()));
  return (sign + (magnitude ^ if_negative) - if_negative) | if_nan;
}

// A row as *words*. Each takes a position, and above it as much of its key as fits.
struct Row {
  std::span<uint64_t> words;
  int position_bits = 0, key_bits = 0;
  bool is_rough = false;  // some bits of the keys are lost
};

template <class Key>
Row pack(const Key* keys, std::span<uint64_t> words) {
  uint64_t least = ~uint64_t{0}, greatest = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    words[i] = rank(keys[i]);
    least = std::min(least, words[i]);
    greatest = std::max(greatest, words[i]);
  }
  const int position_bits = std::bit_width(words.size() - 1), key_bits = std::bit_width(greatest - least);
  const int lost_bits = std::max(key_bits + position_bits - word_bits, 0);
  for (size_t i = 0; i < words.size(); ++i) words[i] = (words[i] - least) >> lost_bits << position_bits | i;
  return {words, position_bits, key_bits - lost_bits, lost_bits > 0};
}

// Leaves the positions of sorted words. Only where rough ones tie are keys looked up again.
template <class Key>
void unpack(const Key* keys, const Row& row) {
  const uint64_t mask = (uint64_t{1} << row.position_bits) - 1;
  const auto ties = [&](uint64_t a, uint64_t b) { return (a ^ b) <= mask; };
  const auto end = row.words.end();
  for (auto first = row.words.begin(); row.is_rough && (first = std::adjacent_find(first, end, ties)) != end;) {
    const auto last = std::find_if_not(first, end, [&](uint64_t word) { return ties(word, *first); });
    std::ranges::sort(first, last, {}, [&](uint64_t word) { return std::pair(rank(keys[word & mask]), word); });
    first = last;
  }
  for (uint64_t& word : row.words) word &= mask;
}

// Each pass counts the digits for the next.
void radix_sort(const Row& row, uint64_t* scratch) {
  constexpr int digit_bits = 8;
  std::span<uint64_t> from = row.words, to(scratch, from.size());
  using Counts = std::array<size_t, 1 << digit_bits>;
  Counts counts{}, next;
  for (const uint64_t word : from) ++counts[(word >> row.position_bits) % counts.size()];
  for (int bit = row.position_bits; bit < row.position_bits + row.key_bits; bit += digit_bits, std::swap(from, to)) {
    std::exclusive_scan(counts.begin(), counts.end(), next.begin(), size_t{0});
    counts = {};
    for (const uint64_t word : from) {
      to[next[(word >> bit) % counts.size()]++] = word;
      ++counts[(word >> bit >> digit_bits) % counts.size()];
    }
  }
  if (from.data() != row.words.data()) std::ranges::copy(from, row.words.begin());
}

// Batcher's merge exchange, on several rows at once. Every processor has vector instructions for the least of doubles.
void sort_by_network(std::span<const Row> rows) {
  constexpr uint64_t normal = uint64_t{1} << word_bits;
  const size_t length = rows[0].words.size(), half = std::bit_floor(length - 1);
  using Pair [[gnu::vector_size(16)]] = double;
  Pair places[longest_network][rows_abreast / 2];
  for (size_t lane = 0; lane < rows_abreast; ++lane)
    for (size_t i = 0; const uint64_t word : rows[std::min(lane, rows.size() - 1)].words)
      places[i++][lane / 2][lane % 2] = std::bit_cast<double>(word | normal);
  const auto exchange = [&](size_t run, size_t first, size_t distance) {
    for (size_t start = first; start + distance < length; start += 2 * run) {
      for (size_t i = start; i < std::min(start + run, length - distance); ++i) {
#pragma GCC unroll 4
        for (size_t pair = 0; pair < rows_abreast / 2; ++pair) {
          const Pair a = places[i][pair], b = places[i + distance][pair];
          places[i][pair] = a < b ? a : b;
          places[i + distance][pair] = a > b ? a : b;
        }
      }
    }
  };
  for (size_t run = half; run > 0; run /= 2) {
    exchange(run, 0, run);
    for (size_t reach = half; reach > run; reach /= 2) exchange(run, run, reach - run);
  }
  for (size_t lane = 0; lane < rows.size(); ++lane)
    for (size_t i = 0; uint64_t& word : rows[lane].words)
      word = std::bit_cast<uint64_t>(places[i++][lane / 2][lane % 2]) - normal;
}

template <class Key>
void sort_share(const int64_t* arguments, int64_t task, int64_t task_count) {
  const Sort& sort = *static_cast<const Sort*>(to_pointer(arguments[0]));
  const auto keys = [&](int64_t row) { return static_cast<const Key*>(to_pointer(sort.keys)) + row * sort.length; };
  const auto words = [&](int64_t address, int64_t row) {
    return static_cast<uint64_t*>(to_pointer(address)) + row * sort.length;
  };
  const int64_t begin = sort.rows * task / task_count, end = sort.rows * (task + 1) / task_count;
  const int64_t step = sort.length <= longest_network ? rows_abreast : 1;
  for (int64_t first = begin; first < end; first += step) {
    std::array<Row, rows_abreast> rows;
    const int64_t count = std::min(step, end - first);
    for (int64_t i = 0; i < count; ++i)
      rows[i] = pack(keys(first + i), {words(sort.positions, first + i), static_cast<size_t>(sort.length)});
    if (step > 1)
      sort_by_network(std::span(rows).first(count));
    else
      radix_sort(rows[0], words(sort.scratch, begin));
    for (int64_t i = 0; i < count; ++i) unpack(keys(first + i), rows[i]);
  }
}

ingot_task task_for(DType dtype) {
  const bool is_wide = bit_size(dtype) == 64;
  if (code(dtype) == kDLFloat) return is_wide ? sort_share<double> : sort_share<float>;
  if (code(dtype) == kDLInt) return is_wide ? sort_share<int64_t> : sort_share<int32_t>;
  return is_wide ? sort_share<uint64_t> : sort_share<uint32_t>;
}

}  // namespace

void argsort_on_host(const Sort& sort, ThreadPool& threads) {
  const int64_t address = to_address(&sort);
  threads.run(task_for(sort.dtype), std::min({sort.rows, sort.rows * sort.length / min_keys_per_task + 1, max_tasks}),
              &address);
}

}  // namespace ingot::runtime
