// One stream of one GPU, in the primary context that the rest of the process shares.
#pragma once

#include "runtime/device.h"

namespace ingot::runtime {

std::unique_ptr<Device> make_cuda_device(int index, void* stream, const ingot_allocator& allocator);

}  // namespace ingot::runtime
