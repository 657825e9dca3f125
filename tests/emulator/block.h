// Runs one block of a kernel.
#pragma once

#include "tests/emulator/device/interface.h"

namespace ingot::emulator {

constexpr unsigned warp_size = 32, max_block_threads = 1024;

enum class Order { Ascending, Descending };

inline unsigned nth(unsigned position, unsigned count, Order order) {
  return order == Order::Ascending ? position : count - 1 - position;
}

// The schedule is as unfair as CUDA allows: a thread runs until it must wait, and a warp until the next barrier. The
// kernel's machine says which block this is, and how large.
void run_block(const Kernel& kernel, void* const* arguments, Order order);

}  // namespace ingot::emulator
