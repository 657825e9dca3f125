// Memory that a device owns.
#pragma once

#include "runtime/device.h"

namespace ingot::runtime {

// It starts empty and only grows, so repeated calls allocate nothing.
class Buffer {
 public:
  explicit Buffer(Device& device) : device_(device) {}
  Buffer(const Buffer&) = delete;
  ~Buffer();

  // The address of at least `bytes`, aligned as a workspace. Growing loses the contents.
  int64_t reserve(size_t bytes);
  int64_t address() const { return address_; }
  void release();

 private:
  Device& device_;
  int64_t address_ = 0;
  size_t capacity_ = 0;
};

}  // namespace ingot::runtime
