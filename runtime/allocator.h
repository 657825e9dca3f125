// The caller's allocator.
#pragma once

#include "runtime/failure.h"
#include "runtime/tensor.h"

namespace ingot::runtime {

inline void* allocate_from(const ingot_allocator& allocator, size_t bytes, void* stream) {
  void* memory = allocator.allocate(allocator.state, bytes, stream);
  if (!memory) throw Failure(INGOT_OUT_OF_MEMORY, "the context's allocator could not give ", bytes, " bytes");
  if (to_address(memory) % INGOT_WORKSPACE_ALIGNMENT == 0) return memory;
  allocator.free(allocator.state, memory, bytes, stream);
  throw Failure(INGOT_INVALID_ARGUMENT, "the context's allocator must align memory to 256 bytes");
}

}  // namespace ingot::runtime
