// Runs a kernel's grid, and checks it for races.
#pragma once

#include "tests/emulator/device/interface.h"

namespace ingot::emulator {

// The kernel can reach only the buffers that its arguments point into. It runs twice from the same memory, with blocks
// and threads in opposite orders, and must leave the same bytes both times.
void launch(const char* name, const Kernel& kernel, unsigned blocks, unsigned threads, void* const* arguments);

}  // namespace ingot::emulator
