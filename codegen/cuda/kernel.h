// Tile programs as CUDA kernels.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

// Adds the kernel's variants to the module, fastest first. The last has no requirements. A kernel that is `rarely_run`
// gets only that one.
std::vector<Variant> lower_kernel(scalar::Module& module, const std::string& name, const TileProgram& program,
                                  std::span<const Buffer> buffers, bool rarely_run);

}  // namespace ingot::codegen::cuda
