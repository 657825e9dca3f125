#include "tests/runtime/heap.h"

#include <algorithm>
#include <exception>
#include <iterator>
#include <mutex>
#include <new>

namespace ingot::testing {
namespace {

std::mutex mutex;
void* blocks[4096];  // a container would come here for its own memory
int64_t block_count = 0;

[[maybe_unused]] void record(void* block) {
  const std::lock_guard lock(mutex);
  if (block_count == std::ssize(blocks)) std::terminate();
  blocks[block_count++] = block;
}

void forget(void* block) {
  const std::lock_guard lock(mutex);
  void** found = std::find(blocks, blocks + block_count, block);
  if (found != blocks + block_count) *found = blocks[--block_count];
}

}  // namespace

thread_local int64_t allocation_count = 0;
thread_local bool (*may_allocate)() = nullptr;

int64_t recorded_blocks() {
  const std::lock_guard lock(mutex);
  return block_count;
}

// The executable is linked so that its calls of `operator new` and `operator delete` come here.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void* __real__Znwm(size_t bytes);
void __real__ZdlPv(void* block);

void* __wrap__Znwm(size_t bytes) {
  ++allocation_count;
  if (may_allocate && !may_allocate()) throw std::bad_alloc();
  void* block = __real__Znwm(bytes);
#ifndef __SANITIZE_ADDRESS__  // which finds leaks itself, and needs a shared C++ library, whose frees go unseen
  if (may_allocate) record(block);
#endif
  return block;
}

void __wrap__ZdlPv(void* block) {
  forget(block);
  __real__ZdlPv(block);
}

void __wrap__ZdlPvm(void* block, size_t) { __wrap__ZdlPv(block); }
}
// NOLINTEND(readability-identifier-naming)

}  // namespace ingot::testing
