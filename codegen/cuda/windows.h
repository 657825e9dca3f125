// The body of a kernel whose layout has pieces. What the windows have in common is computed once for a stretch and put
// in shared memory, so that a thread reads one new value for each tap, and uses it in its whole run.
#pragma once

#include "codegen/cuda/splits.h"

namespace ingot::codegen::cuda {

void write_windows(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Block block);

}  // namespace ingot::codegen::cuda
