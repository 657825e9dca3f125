// Which variants a program may have.
#pragma once

#include "codegen/cuda/kernel.h"
#include "codegen/cuda/tier.h"

namespace ingot::codegen::cuda {

// In the order in which a call tries them.
std::vector<Tier> tiers_for(const TileProgram& program, std::span<const Buffer> buffers, Effort effort);

}  // namespace ingot::codegen::cuda
