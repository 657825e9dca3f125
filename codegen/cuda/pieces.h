// The layout of reductions over windows that begin one element apart, as in a filter. A few lanes take a *piece* of one
// line of the grid, and each a run of neighbouring windows. They go along the row's last axis a *stretch* of taps at a
// time. Where the pieces would not fill the GPU, a block has only one, and the row's lanes and splits share its
// stretches.
#pragma once

#include "codegen/cuda/layout.h"
#include "codegen/cuda/overlaps.h"

namespace ingot::codegen::cuda {

constexpr int taps_in_a_stretch = 64;

// For a layout that has its passes. Chooses the blocks too.
void lay_out_pieces(const TileProgram& program, KernelLayout& layout, Variant& variant);

Size pieces_in_a_line(const TileProgram& program, const KernelLayout& layout);
Size all_pieces(const TileProgram& program, const KernelLayout& layout);
Size all_stretches(const TileProgram& program);

// In shared memory, for the values of one op: those of each piece, and those of a block.
Size places_of_a_piece(Overlap overlap, const KernelLayout& layout);
int places_of_a_block(Overlap overlap, const KernelLayout& layout);

}  // namespace ingot::codegen::cuda
