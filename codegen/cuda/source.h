// Scalar IR as CUDA source.
#pragma once

#include "codegen/scalar/ir.h"

namespace ingot::codegen::cuda {

// For NVRTC and for nvcc. Under nvcc it also defines the function `finder`, the module's find_kernel.
std::string print_source(const scalar::Module& kernels, const std::string& heading, const std::string& finder);

}  // namespace ingot::codegen::cuda
