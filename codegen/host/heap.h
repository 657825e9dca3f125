// The compiler's own memory.
#pragma once

#include <malloc.h>

namespace ingot::codegen::host {

// What one stage frees stays in heaps that the next cannot use: those of NVRTC's threads, or of LLVM's small blocks.
inline void return_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace ingot::codegen::host
