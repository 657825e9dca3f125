// Factorisations and solves of one small matrix, unrolled, on lanes that take its rows in turn.
#pragma once

#include "codegen/cuda/tiles/chip.h"

namespace ingot::codegen::cuda {

// a * b + c, rounded once for each product of parts.
Number multiply_add(const Number& a, const Number& b, const Number& c);

// Gives the spots and values of the routine's result, and for an Lu those of its pivots too.
std::vector<Tile> write_matrix_routine(Chip& chip, const TileOp& routine, std::span<const Source> operands);

}  // namespace ingot::codegen::cuda
