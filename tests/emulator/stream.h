// Work is done by the time it is queued, unless it is captured. What a GPU would have ordered is tracked all the same.
#pragma once

#include <cuda.h>

#include <functional>
#include <list>
#include <memory>
#include <string_view>
#include <vector>

#include "tests/emulator/memory.h"

namespace ingot::emulator {

struct Conditional;

struct Work {
  std::string_view kind;  // an executable graph can be updated only to nodes of the same kinds
  std::function<void()> run;
};

// These need the device's mutex.
CUresult submit(CUstream stream, Work work);
// Fails, and spoils the captures in question, where capture modes forbid this thread to allocate or wait.
CUresult check_capture_mode();
// Whether this thread has begun a capture that has not ended.
bool is_thread_capturing();
// Fails, and spoils them all, if there is any capture.
CUresult synchronize_device();
// Faults unless the running work is ordered after the accesses that it conflicts with.
void check_order(Allocation& allocation, Access access);

}  // namespace ingot::emulator

struct CUgraphNode_st : ingot::emulator::Work {};

// A chain: each node depends on the one before.
struct CUgraph_st {
  CUgraphNode last() { return nodes.empty() ? nullptr : &nodes.back(); }

  std::list<CUgraphNode_st> nodes;
  std::vector<std::shared_ptr<ingot::emulator::Conditional>> conditionals;
  std::weak_ptr<void> instance;  // kept by its last executable
  std::vector<std::shared_ptr<void>> user_objects;
  ingot::emulator::Counted counted;
};
