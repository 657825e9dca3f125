// The driver functions that the runtime asks for. Each runs with the device's mutex held.
#pragma once

#include <cudaTypedefs.h>

#include <type_traits>
#include <utility>

#include "tests/emulator/driver.h"

namespace ingot::emulator {

// Named as in cuda.h, whose macros add the same suffixes to declarations and definitions.
namespace api {
#define INGOT_DRIVER_FUNCTION(name, version) std::remove_pointer_t<PFN_##name##_v##version> name;
#include "runtime/cuda/driver.def"
#undef INGOT_DRIVER_FUNCTION
}  // namespace api

inline CUresult valid_if(bool condition) { return condition ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

CUresult give(auto* result, auto value) {
  *result = std::move(value);
  return CUDA_SUCCESS;
}

CUresult in_context(const auto& action) { return has_current_context() ? action() : CUDA_ERROR_INVALID_CONTEXT; }

}  // namespace ingot::emulator
