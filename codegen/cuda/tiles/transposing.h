// An elementwise program that reads along one axis and writes along another, as a program with tiles.
#pragma once

#include "codegen/cuda/tiles/geometry.h"
#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

constexpr Geometry transposing_geometry{.lanes = 128};

// For a program that is addressed for dense tensors. Nothing, if it transposes nothing.
std::optional<TileProgram> with_transposing_tiles(const TileProgram& program, Requirements& requirements);

}  // namespace ingot::codegen::cuda
