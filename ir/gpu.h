// What the passes and the lowering both assume of a GPU.
#pragma once

namespace ingot {

// Of the largest GPUs. It is no property of the device, so that a sum has the same order on all of them.
constexpr int multiprocessors = 132;

constexpr int log2_warp = 5;
constexpr int warp_size = 1 << log2_warp;
// Memory moves in whole sectors, of which a line of the cache has several.
constexpr int sector_bytes = 32;
constexpr int line_bytes = 128;

}  // namespace ingot
