#pragma once

#include "codegen/scalar/ir.h"

namespace ingot::codegen::cuda {

// Puts a barrier between each write to a shared array and the next read of it, and between each read and the next
// write. Two writes to one array need none, since a thread writes only its own places. Barriers go only where control
// is uniform.
void place_barriers(scalar::Function& kernel);

// For a kernel that starts early. It waits as late as it can, and works out its indices meanwhile.
void await_earlier_kernels(scalar::Function& kernel);

}  // namespace ingot::codegen::cuda
