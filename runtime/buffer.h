// Memory that calls use behind the application's back.
#pragma once

#include "runtime/device.h"

namespace ingot::runtime {

// It starts empty and only grows, so repeated calls allocate nothing. The device must be idle when it is destroyed.
class Buffer {
 public:
  explicit Buffer(Device& device) : device_(device) {}
  Buffer(const Buffer&) = delete;

  // The address of at least `bytes` for the current call, aligned as a workspace. Growing loses the contents.
  int64_t reserve(size_t bytes);
  // The same for contents that are set only once, as by Device::initialise.
  int64_t reserve_filled(const void* contents, size_t bytes);
  void release();

  int64_t address() const { return to_address(memory_.get()); }

 private:
  Device& device_;
  Resource memory_;
  size_t capacity_ = 0;
  bool is_filled_ = false;
};

}  // namespace ingot::runtime
