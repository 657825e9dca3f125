// A row that is too long for one block's registers stays on chip in a *team* of blocks. Each keeps some chunks on its
// shelves, and after a pass waits for the totals of the others.
//
// Nothing promises that a whole team runs at once. So a block that has waited long works out the others' totals itself,
// as they would, and ends with its own chunks again.
#pragma once

#include "codegen/cuda/chunks.h"
#include "codegen/cuda/splits.h"

namespace ingot::codegen::cuda {

// Whether an addressed program's rows would otherwise be read again, and no block changes what another may read.
bool suits_teams(const TileProgram& program);

// Makes all passes over the block's chunks, and gives `per_row` the reductions.
void write_team(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks,
                Block block, Registers& per_row);

}  // namespace ingot::codegen::cuda
