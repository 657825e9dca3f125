// Turns ingot_runtime.matmul into as few GEMMs as the layouts allow.
#pragma once

#include "runtime/device.h"

namespace ingot::runtime {

void matmul(Device& device, DType dtype, const Tensor& left, const Tensor& right, const Tensor& product, int64_t flags,
            std::array<double, 2> scale);

}  // namespace ingot::runtime
