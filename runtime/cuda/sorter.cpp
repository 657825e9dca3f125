#include "runtime/cuda/sorter.h"

#include <bit>
#include <utility>

namespace ingot::runtime {
namespace {

constexpr int64_t block_size = 256, tile_size = 2048;  // as in sorter.cu

enum Kernel { SortRuns, MergeRuns };
constexpr const char* kernel_names[] = {"ingot_sort_runs", "ingot_merge_runs"};

int64_t shares(int64_t count, int64_t share) { return (count + share - 1) / share; }

}  // namespace

Sorter::Sorter(const Gpu& gpu) : kernels_(gpu, sorter_ptx, kernel_names) {}

void Sorter::argsort(const Pass& pass, const Sort& sort) {
  const auto& [dtype, rows, length, keys, positions, scratch] = sort;
  const auto type = static_cast<int64_t>(dtype);
  const int64_t width = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::min(length, tile_size)));
  const int64_t runs = shares(length, width), blocks = shares(rows * runs, tile_size / width);
  const int merges = std::bit_width<uint64_t>(runs - 1);
  const bool is_packed = merges > 0 && bit_size(dtype) == 32 && length <= int64_t{1} << 32;

  int64_t to = positions, from = scratch;
  if (merges % 2 == 1) std::swap(to, from);
  kernels_.launch(pass, SortRuns, blocks, block_size, {keys, type, to, rows, length, width, is_packed});
  for (int merge = 0; merge < merges; ++merge) {
    std::swap(to, from);
    kernels_.launch(pass, MergeRuns, blocks, block_size,
                    {keys, type, to, from, length, tile_size << merge, is_packed, merge + 1 == merges});
  }
}

}  // namespace ingot::runtime
