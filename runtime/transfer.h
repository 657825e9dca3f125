// Copies between host tensors with any strides and dense device memory.
#pragma once

#include "runtime/buffer.h"

namespace ingot::runtime {

// `staging` is host memory, for tensors that are not dense.
void upload(Device& device, const Tensor& host, int64_t address, Buffer& staging);
void download(Device& device, const Tensor& host, int64_t address, Buffer& staging);

}  // namespace ingot::runtime
