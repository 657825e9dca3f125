// Writes the kernel of a program without tiles.
#pragma once

#include "codegen/cuda/layout.h"

namespace ingot::codegen::cuda {

// The program is addressed.
void write_rows(scalar::Function& function, Variant& variant, const TileProgram& program,
                std::span<const Buffer> buffers, const KernelLayout& layout, Tier tier);

}  // namespace ingot::codegen::cuda
