// Which transforms and factorisations become generated code, and which go to a library.
#pragma once

#include "passes/pipeline.h"

namespace ingot {

// Leaves as routines only those that a kernel can do on chip, each transform along one axis. The others become Calls.
Function prepare_routines(const Function& function, const PassOptions& options);

// What a kernel holds while it makes the node. A real transform of odd length works on a whole complex signal.
Type working_type(Value node);

// The axes of a routine's result, or of a Part's, that must be on chip. The others are its batch.
std::vector<int> core_axes(Value node);

}  // namespace ingot
