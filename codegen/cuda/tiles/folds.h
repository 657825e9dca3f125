// Reductions along axes of a tile. A product of small matrices is one of these.
#pragma once

#include "codegen/cuda/tiles/chip.h"
#include "codegen/lower/reducer.h"

namespace ingot::codegen::cuda {

// Computes these ops at these spots of the reduction's domain.
using Evaluate = std::function<std::vector<Numbers>(const std::vector<int>& ops, const Spots& spots)>;

// Gives the result's spots and values. `at_hand` is a layout of the domain that costs no exchange, or empty.
Tile write_fold(Chip& chip, const Registers::Setting& setting, int op, const Evaluate& evaluate, const Spots& at_hand);

}  // namespace ingot::codegen::cuda
