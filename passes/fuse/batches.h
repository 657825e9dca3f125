// Some batches of products are better one product of larger matrices: vectors that all meet the same matrix, and
// products that are only added up, as in the gradient of a matrix that the whole batch shares.
#pragma once

#include "ir/function.h"

namespace ingot {

Function fold_batches(const Function& function);

}  // namespace ingot
