// Scalar IR as CUDA source.
#pragma once

#include "codegen/scalar/ir.h"

namespace ingot::codegen::cuda {

// How #line directives name a graph file. NVRTC would put its working folder before a relative path, so the form that
// tells nothing of this machine is /NAME.
enum class LineInfo : uint8_t { None, WholePath, NameOnly };

// For NVRTC and for nvcc. Under nvcc it also defines the function `finder`, the module's find_kernel.
std::string print_source(const scalar::Module& kernels, const std::string& heading, const std::string& finder,
                         LineInfo line_info);

}  // namespace ingot::codegen::cuda
