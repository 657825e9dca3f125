#include "runtime/cpu/argsort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

namespace ingot::runtime {
namespace {

constexpr int64_t min_radix_length = 128, min_keys_per_task = 4096, max_tasks = 256;
constexpr int digit_bits = 8;

// Keys as unsigned numbers in the same order.
class Ranks {
 public:
  Ranks(DType dtype, int64_t address) : dtype_(dtype), keys_(to_pointer(address)) {}

  uint64_t operator[](uint64_t i) const {
    return bit_size(dtype_) == 32 ? rank(static_cast<const uint32_t*>(keys_)[i], uint32_t{0xff} << 23)
                                  : rank(static_cast<const uint64_t*>(keys_)[i], uint64_t{0x7ff} << 52);
  }

 private:
  template <class Bits>
  Bits rank(Bits key, Bits infinity) const {
    constexpr Bits sign = ~(~Bits{0} >> 1);
    if (code(dtype_) != kDLFloat) return code(dtype_) == kDLInt ? key ^ sign : key;
    const Bits magnitude = key & ~sign;
    return magnitude > infinity ? ~Bits{0} : key & sign ? sign - magnitude : sign + magnitude;
  }

  DType dtype_;
  const void* keys_;
};

// Sorts words that are in order already below `first_bit`, and zero from `end_bit` on.
void radix_sort(std::span<uint64_t> words, uint64_t* scratch, int first_bit, int end_bit) {
  std::span<uint64_t> from = words, to(scratch, words.size());
  for (int bit = first_bit; bit < end_bit; bit += digit_bits, std::swap(from, to)) {
    std::array<size_t, 1 << digit_bits> next{};
    for (uint64_t word : from) ++next[(word >> bit) % next.size()];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), size_t{0});
    for (uint64_t word : from) to[next[(word >> bit) % next.size()]++] = word;
  }
  if (from.data() != words.data()) std::ranges::copy(from, words.begin());
}

// Each word takes a position, and above it as much of its key as fits. Only where that ties are keys looked up again.
void sort_row(Ranks ranks, std::span<uint64_t> words, uint64_t* scratch) {
  for (size_t i = 0; i < words.size(); ++i) words[i] = ranks[i];
  const auto [least, greatest] = std::ranges::minmax(words);
  const int position_bits = std::bit_width(words.size() - 1), key_bits = std::bit_width(greatest - least);
  const int lost_bits = std::max(key_bits + position_bits - 64, 0);
  for (size_t i = 0; i < words.size(); ++i) words[i] = (words[i] - least) >> lost_bits << position_bits | i;

  if (std::ssize(words) < min_radix_length)
    std::ranges::sort(words);
  else
    radix_sort(words, scratch, position_bits, position_bits + key_bits - lost_bits);

  for (auto first = words.begin(), end = first; first != words.end(); first = end) {
    for (const uint64_t tied = *first >> position_bits; end != words.end() && *end >> position_bits == tied; ++end)
      *end -= tied << position_bits;
    if (lost_bits > 0 && end - first > 1)
      std::ranges::sort(first, end, {}, [&](uint64_t i) { return std::pair(ranks[i], i); });
  }
}

void sort_share(const int64_t* arguments, int64_t task, int64_t task_count) {
  const Sort& sort = *static_cast<const Sort*>(to_pointer(arguments[0]));
  for (int64_t row = sort.rows * task / task_count; row < sort.rows * (task + 1) / task_count; ++row) {
    const int64_t first = row * sort.length;
    const auto words = [&](int64_t address) { return static_cast<uint64_t*>(to_pointer(address)) + first; };
    sort_row({sort.dtype, sort.keys + first * byte_size(sort.dtype)},
             {words(sort.positions), static_cast<size_t>(sort.length)}, words(sort.scratch));
  }
}

}  // namespace

void argsort_on_host(const Sort& sort, ThreadPool& threads) {
  const int64_t address = to_address(&sort);
  threads.run(sort_share, std::min({sort.rows, sort.rows * sort.length / min_keys_per_task + 1, max_tasks}), &address);
}

}  // namespace ingot::runtime
