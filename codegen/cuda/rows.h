// Writes the kernel of a program without tiles.
#pragma once

#include "codegen/cuda/index_width.h"

namespace ingot::codegen::cuda {

// The program is addressed, and so is the preface, if there is one.
void write_rows(scalar::Function& function, Variant& variant, const TileProgram& program, const TileProgram* preface,
                std::span<const Buffer> buffers, const KernelLayout& layout, Tier tier, IndexWidth width);

}  // namespace ingot::codegen::cuda
