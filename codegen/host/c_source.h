// Scalar IR as C99.
#pragma once

#include "codegen/scalar/ir.h"

namespace ingot::codegen::host {

// `finder` is declared as the module's find_kernel, which the CUDA source defines.
std::string print_source(const scalar::Module& module, const std::string& heading, const std::string& finder);

}  // namespace ingot::codegen::host
