// Sorting on the host.
#pragma once

#include "runtime/cpu/thread_pool.h"
#include "runtime/sort.h"

namespace ingot::runtime {

// The threads share the rows.
void argsort_on_host(const Sort& sort, ThreadPool& threads);

}  // namespace ingot::runtime
