// What the parts of the stand-in for cuBLAS share.
#pragma once

#include <cublas_v2.h>

#include <functional>

#include "tests/emulator/memory.h"

namespace ingot::emulator {

// Queues a routine that may use the handle's workspace.
cublasStatus_t submit(cublasHandle_t handle, const char* name, const std::function<void(Window&)>& routine);

}  // namespace ingot::emulator
