// Cheaper forms of a / sqrt(b) and of constant powers. They change rounding.
#pragma once

#include "ir/function.h"

namespace ingot {

// For a function whose values have places.
Function use_reciprocal_roots(const Function& function);

}  // namespace ingot
