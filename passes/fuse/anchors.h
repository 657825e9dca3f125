// Fusion's first decision. An *anchor* is a node that is computed once, in one step; that step stores it if another
// reads it. Every other node is computed again wherever it is needed.
#pragma once

#include "passes/fuse/cost.h"
#include "passes/pipeline.h"

namespace ingot {

NodeMap<bool> choose_anchors(const Function& function, const CostModel& cost, const PassOptions& options);

// Whether the node works along a row of its kernel. A reduction of a few elements is written out instead.
bool needs_row(Value node);
// Whether windows that slide along so many axes lie a few maps or views beneath x.
bool has_windows(Value x, int axes = 1);
// Those nodes with rows that x is computed from, through elementwise work, broadcasts and reshapes. The search is
// bounded.
std::vector<Value> rows_beneath(Value x);

// The node whose dense buffer a library can take for this operand.
Value dense_source(Value operand);

// The node whose buffer can serve for an output or a region's operand: a reshape of a dense tensor moves nothing.
Value holder_of(Value x);

}  // namespace ingot
