// Steps that run, or repeat, as values on the device decide.
#pragma once

#include "runtime/watcher.h"

namespace ingot::runtime {

// As ingot_runtime.next_trip. It keeps no state but what it returns, which is the new `trip`.
int64_t next_trip(Device& device, const Watcher& watcher, int64_t flag, int64_t flags, int64_t trip);

}  // namespace ingot::runtime
