// Tile programs as plain loops, for LLVM to vectorise and the runtime's threads to share.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen::host {

// As cuda::lower_kernel. A variant's function is an ingot_task.
std::vector<Variant> lower_kernel(scalar::Module& module, const std::string& name, const TileProgram& program,
                                  std::span<const Buffer> buffers, bool rarely_run);

}  // namespace ingot::codegen::host
