// Fourier transforms along one axis of a tile.
#pragma once

#include "codegen/cuda/tiles/chip.h"

namespace ingot::codegen::cuda {

// One pass of a transform: so many independent short transforms, which are dealt to the lanes.
struct Butterflies {
  int64_t count;
  int radix;
};
std::vector<Butterflies> passes_of(const TileOp& transform);

// Gives the result's spots and values.
Tile write_transform(Chip& chip, const TileOp& transform, const Source& operand);

}  // namespace ingot::codegen::cuda
