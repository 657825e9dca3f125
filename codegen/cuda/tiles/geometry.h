// How the threads of a block share a program with tiles. The block has a few points of the grid, its *members*, and
// each member has the same number of threads, its *lanes*.
#pragma once

#include "ir/gpu.h"
#include "ir/schedule.h"

namespace ingot::codegen::cuda {

constexpr int widest_access = 16;  // bytes

struct Geometry {
  int lanes = 1, members = 1;
  bool members_are_fastest = false;  // neighbouring threads have neighbouring members, not lanes
  bool deals_rows = false;           // lanes take whole rows of matrices; their number is then a power of two
  int resident_blocks = 0;

  int threads() const { return lanes * members; }
  // The indices in terms of which a register is described for all threads at once.
  Size lane() const { return lanes == 1 ? 0 : Size::index("lane", lanes); }
  Size member() const { return members == 1 ? 0 : Size::index("member", members); }
  Size thread() const { return Size::index("thread", threads()); }

  // For estimates: what a thread of the first block makes of the size, at a call with large sizes.
  int64_t sample(const Size& size, int thread) const;
};

// For an addressed program. It may reorder the axes. A fallback is rarely run, and so should be quick to compile.
Geometry choose_geometry(TileProgram& program, std::span<const Buffer> buffers, bool is_fallback);
// Smaller blocks, for a grid so small that each of them has a multiprocessor to itself. Nothing, if the usual ones are
// small already or the grid cannot be.
constexpr int64_t few_tile_blocks = 132;
std::optional<Geometry> for_few_columns(Geometry usual, const TileProgram& program);

}  // namespace ingot::codegen::cuda
