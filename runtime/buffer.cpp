#include "runtime/buffer.h"

#include <utility>

#include "runtime/failure.h"

namespace ingot::runtime {

int64_t Buffer::reserve(size_t bytes) {
  if (bytes > capacity_) {
    if (bytes > PTRDIFF_MAX) throw Failure(INGOT_OUT_OF_MEMORY, "could not allocate ", bytes, " bytes");
    device_.check_can_grow();
    release();
    const size_t capacity = bytes + -bytes % INGOT_WORKSPACE_ALIGNMENT;
    memory_ = device_.allocate(capacity);
    capacity_ = capacity;
  }
  if (bytes > 0) device_.hold(memory_);
  return address();
}

int64_t Buffer::reserve_filled(const void* contents, size_t bytes) {
  reserve(bytes);
  if (!is_filled_ && bytes > 0) device_.initialise(address(), contents, bytes);
  is_filled_ = true;
  return address();
}

void Buffer::release() {
  capacity_ = 0;
  is_filled_ = false;
  if (memory_) device_.retire(std::exchange(memory_, nullptr));
}

}  // namespace ingot::runtime
