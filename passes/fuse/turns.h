// Work on transposes that a library needs in memory, as in (X.T * w) @ X.
#pragma once

#include "ir/function.h"

namespace ingot {

// Stores such a factor as its sources lie, and leaves the transpose to the library.
Function turn_factors(const Function& function);

}  // namespace ingot
