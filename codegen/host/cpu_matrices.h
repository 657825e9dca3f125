// Factorisations and solves of the small matrices of a pack, in place.
#pragma once

#include "codegen/host/cpu_pack.h"

namespace ingot::codegen::host {

// The last of `operands` becomes the routine's result. Gives the pivots of an Lu.
std::optional<PackedTile> write_matrix_routine(const Pack& pack, const TileOp& routine,
                                               std::span<const PackedTile> operands);

}  // namespace ingot::codegen::host
