// The passes. pipeline.cpp gives their order.
#pragma once

#include "passes/pipeline.h"

namespace ingot {

// Gives every op operands of one type, and casts each weak scalar once.
void insert_casts(Program& program, const PassOptions& options);

// Replaces forms that lose digits or overflow with forms that do not.
void stabilise(Program& program, const PassOptions& options);

// Replaces each derivative with the work that computes it.
void differentiate(Program& program, const PassOptions& options);

// Removes the nodes that only guide differentiation.
void unmark(Program& program, const PassOptions& options);

// With --check-nan, makes the call fail at the first source line that makes a NaN or an infinity.
void check_nan(Program& program, const PassOptions& options);

// Drops what a loop or a branch carries to no end, and turns a small branch into a selection.
void trim_regions(Program& program, const PassOptions& options);

// Folds constants and applies the algebra that the language allows.
void simplify(Program& program, const PassOptions& options);

// Makes one product, before a loop or after it, of those that its trips make independently of each other.
void batch_products(Program& program, const PassOptions& options);

// Moves dear work that is the same in every trip to before its loop.
void hoist_invariants(Program& program, const PassOptions& options);

// Gives every value a place. The user's host() and device() give way to just the transfers that are needed.
void place(Program& program, const PassOptions& options);

// Makes the schedule: library calls, transfers, and a Tile program for each group of nodes that shares a kernel.
void fuse(Program& program, const PassOptions& options);

// Gives each point of a loop's only kernel all the components of its state, where they are few and need each other.
void unroll_carries(Program& program, const PassOptions& options);

// Updates `inout` parameters, and what loops carry, in place where that is safe.
void update_in_place(Program& program, const PassOptions& options);

// Moves a loop into its body, where that is one kernel whose points need nothing of each other.
void fuse_trips(Program& program, const PassOptions& options);

// Leaves out of a tensor's first value what a loop overwrites before it reads it.
void skip_overwritten(Program& program, const PassOptions& options);

// Lets a kernel over rows also sum across them, where a later kernel would read the rows again to do that.
void fuse_totals(Program& program, const PassOptions& options);

// Where such rows do not fit on chip, leaves the stores along them to the later kernel, which reads them anyway.
void defer_stores(Program& program, const PassOptions& options);

// Lets a kernel begin where the last step over the same data ended, which the cache still holds.
void alternate_directions(Program& program, const PassOptions& options);

// Gives two buffers to a carry that cannot be updated in place, for the trips to take turns at.
void alternate_carries(Program& program, const PassOptions& options);

// Lets a kernel that reduces everything leave the adding up of its blocks' results to the next kernel.
void relay_sums(Program& program, const PassOptions& options);

// Lays out the temporaries by their lifetimes.
void plan_memory(Program& program, const PassOptions& options);

}  // namespace ingot
