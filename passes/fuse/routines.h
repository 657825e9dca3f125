// Which transforms and factorisations become generated code, and which go to a library.
#pragma once

#include "passes/pipeline.h"

namespace ingot {

// Leaves as routines only those that a kernel can do on chip, each transform along one axis. The others become Calls.
Function prepare_routines(const Function& function, const PassOptions& options);

// The axes of a routine's result, or of a Part's, that must be on chip. The others are its batch.
std::vector<int> core_axes(Value node);

}  // namespace ingot
