#include "runtime/buffer.h"

#include <utility>

#include "runtime/failure.h"

namespace ingot::runtime {

Buffer::~Buffer() {
  // In a forked child, or once the driver has shut down, there is nothing left to free.
  ErrorRecord().guard([&] {
    Device::Scope scope(device_);
    release();
  });
}

int64_t Buffer::reserve(size_t bytes) {
  if (bytes <= capacity_) return address_;
  if (bytes > PTRDIFF_MAX) throw Failure(INGOT_OUT_OF_MEMORY, "could not allocate ", bytes, " bytes");
  release();
  const size_t capacity = bytes + -bytes % INGOT_WORKSPACE_ALIGNMENT;
  address_ = device_.allocate(capacity);
  capacity_ = capacity;
  return address_;
}

void Buffer::release() {
  if (address_) device_.free(std::exchange(address_, 0), std::exchange(capacity_, 0));
}

}  // namespace ingot::runtime
