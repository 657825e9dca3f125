// What a kernel with tiles can take on. The figures are those of the GPUs with least on chip.
#pragma once

#include "ir/graph.h"

namespace ingot::capacity {

// Of one point of the grid, in bytes. A block's threads hold them in registers.
constexpr int64_t largest_tile = 130 << 10;
constexpr int64_t live_tiles = 144 << 10;
// A factorisation stays within a warp.
constexpr int64_t largest_matrix = 16 << 10;
constexpr int64_t live_matrices = 40 << 10;
constexpr int64_t largest_order = 32;
// Above this, a solve is bound by arithmetic, of which the libraries do less for each right-hand side.
constexpr int64_t light_matrix = 10 << 10;
// All of a thread's work is unrolled, so this bounds the time that it takes to compile.
constexpr double most_instructions = 7000;

// A CPU keeps the tiles of several points on its stack, and gains only while they stay in the cache.
constexpr int64_t least_packed_batch = 16;
constexpr int64_t largest_packed_order = 16;
constexpr int64_t largest_packed_matrix = 2 << 10;
constexpr int64_t all_packed_tiles = 6 << 10;
// LLVM's time grows faster than a kernel does.
constexpr int64_t most_packed_routines = 12;

// The number of elements, if it is constant and not zero.
std::optional<int64_t> constant_count(std::span<const Size> shape);
bool fits(std::span<const Size> shape, DType dtype, int64_t bytes);
// Whether the batch may have enough different matrices for a CPU's vector instructions.
bool may_fill_a_pack(Value matrices);

}  // namespace ingot::capacity
