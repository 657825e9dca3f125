// A program's work, by the pass over the row that does it.
#pragma once

#include "codegen/lower/centred_sum.h"

namespace ingot::codegen {

struct RowPass {
  std::vector<int> per_row;         // ops that do not vary along the row, and that are known before the pass
  std::vector<int> accumulated;     // reductions, or the scan
  std::vector<int> inputs;          // their operands
  std::vector<TileStore> stores;    // all those that vary along the row come in the last pass, but for those of totals
  std::vector<CentredSum> centred;  // sums of the next phase that it takes too
};
std::vector<RowPass> row_passes(const TileProgram& program);
// The same, less those that only take centred sums. The pass before takes them.
std::vector<RowPass> merged_row_passes(const TileProgram& program);

// What a pass adds up or stores.
std::vector<int> results_of(const RowPass& pass);

// The stores that do not vary along the row: those of the whole row, and those of a part of it.
std::vector<TileStore> final_stores(const TileProgram& program);
std::vector<TileStore> stores_of_parts(const TileProgram& program);

// Whether the parts of a split row need nothing of each other in its last pass.
bool ends_in_independent_stores(const TileProgram& program, std::span<const RowPass> passes);

}  // namespace ingot::codegen
