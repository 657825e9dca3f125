#pragma once

#include "ir/function.h"

namespace ingot {

// Cuts a reduction in two, so that the first has a grid. Over all pairs, as for an energy, the grid's points then share
// their loads. Over rows that have been reduced before, as for the loss of a softmax, it can join their kernel. Two
// reductions down columns become one, which fuse-totals can take.
Function reduce_in_stages(const Function& function);

}  // namespace ingot
