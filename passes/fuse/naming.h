// Kernels' names, which a profiler shows.
#pragma once

#include "ir/tile.h"

namespace ingot {

// What the kernel does, in a word or two: "fft_ifft", "max_sum", "copy".
std::string summary_of(const TileProgram& program);

}  // namespace ingot
