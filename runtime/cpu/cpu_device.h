// The host as a device. Its work is done by the time it is queued.
#pragma once

#include "runtime/cpu/thread_pool.h"
#include "runtime/device.h"

namespace ingot::runtime {

std::unique_ptr<Device> make_cpu_device(ThreadPool& threads, const ingot_allocator& allocator = {});

}  // namespace ingot::runtime
