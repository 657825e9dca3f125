// Runs a kernel's grid, and checks it for races.
#pragma once

#include "tests/emulator/device/interface.h"

namespace ingot::emulator {

constexpr int default_shared_bytes = 48 << 10, max_shared_bytes = 227 << 10;  // for a block

inline int static_shared_bytes(const Kernel& kernel) { return kernel.shared_end - kernel.shared_begin; }

// The kernel can reach only the buffers that its arguments point into. It runs twice from the same memory, with blocks
// and threads in opposite orders, and must leave the same bytes both times.
void launch(const char* name, const Kernel& kernel, unsigned blocks, unsigned threads, unsigned shared_bytes,
            void* const* arguments);

}  // namespace ingot::emulator
