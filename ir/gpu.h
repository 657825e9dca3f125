// What the passes and the lowering both assume of a GPU.
#pragma once

namespace ingot {

// Of the largest GPUs. It is no property of the device, so that a sum has the same order on all of them.
constexpr int multiprocessors = 132;

}  // namespace ingot
