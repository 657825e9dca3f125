// Builds nodes in a graph whose values have places already.
#pragma once

#include "ir/graph.h"

namespace ingot {

// The builders leave new nodes without a place. This gives them one, down to the nodes that have theirs.
Value settle(Value value, Place place);

// Like swap_last_axes, but undoes a swap where there is one.
Value swapped(Value x);
bool is_swap(Value x);

}  // namespace ingot
