// Chooses how a GPU does each of LAPACK's routines.
#pragma once

#include "runtime/cuda/pass.h"

namespace ingot::runtime {

class Libraries;

// False where the library may wait for the GPU, as it does to iterate on the host.
bool is_capturable(const LapackShape& shape);

void solve(Libraries& libraries, Pass& pass, const Lapack& problem);

}  // namespace ingot::runtime
