// The passes. pipeline.cpp gives their order.
#pragma once

#include "passes/pipeline.h"

namespace ingot {

// Gives every op operands of one type, and casts each weak scalar once.
void insert_casts(Program& program, const PassOptions& options);

// Replaces forms that lose digits or overflow with forms that do not.
void stabilise(Program& program, const PassOptions& options);

// Folds constants and applies the algebra that the language allows.
void simplify(Program& program, const PassOptions& options);

// Gives every value a place. The user's host() and device() give way to just the transfers that are needed.
void place(Program& program, const PassOptions& options);

// Makes the schedule: library calls, transfers, and a Tile program for each group of nodes that shares a kernel.
void fuse(Program& program, const PassOptions& options);

// Updates `inout` parameters in place where that is safe, and lays out the temporaries by their lifetimes.
void plan_memory(Program& program, const PassOptions& options);

}  // namespace ingot
