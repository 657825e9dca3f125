// Watches the runtime's use of `operator new`, and makes it fail. Shared libraries go unseen.
#pragma once

#include <cstdint>

namespace ingot::testing {

// How often this thread has called it.
extern thread_local int64_t allocation_count;

// While this is set, the thread's allocations are recorded, and take place only if it returns true.
extern thread_local bool (*may_allocate)();
// How many of those that were recorded have not been freed.
int64_t recorded_blocks();

}  // namespace ingot::testing
