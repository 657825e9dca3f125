#pragma once

#include "ir/function.h"

namespace ingot {

// Makes a reduction over all pairs, such as an energy, one for each member and then one over the members. The first
// then has a grid, whose points share their loads.
Function reduce_pairs_in_stages(const Function& function);

}  // namespace ingot
