// A generated transform skips the lines that are only zero padding, or that are cut off afterwards. Its kernel then has
// the grid of the tensor that it loads or stores, and no kernel of its own is left to crop.
#pragma once

#include "ir/function.h"

namespace ingot {

// For a function whose transforms each have one axis.
Function skip_margins(const Function& function);

}  // namespace ingot
