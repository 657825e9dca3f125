// Accesses that lie interleaved in memory and leave no gaps, as those to the colours of a pixel do. Each is a *strand*,
// and together they can be made in wide pieces.
#pragma once

#include "ir/tile.h"

namespace ingot::codegen {

struct Strands {
  Size start;                // the offset of the first
  std::vector<int> members;  // in the order of memory: the loads, or the ops that are stored
  int own = 0;               // the place among them of the access that was asked about

  int count() const { return static_cast<int>(members.size()); }
};

// In an addressed program. Nothing, if the access is no strand.
std::optional<Strands> strands_of(const TileProgram& program, const TileOp& load);
std::optional<Strands> strands_of(const TileProgram& program, const TileStore& store);

// An offset of unit stride, whose packets are aligned wherever those of the strands are.
Size as_one_strand(const TileProgram& program, const Strands& strands);

}  // namespace ingot::codegen
