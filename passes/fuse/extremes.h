// `t == t.max()`, as in the gradient of a maximum, needs the same bits of t on both sides. But a CPU's math functions
// round differently in vector code, so two loops that each compute t may disagree.
#pragma once

#include <set>

#include "ir/function.h"

namespace ingot {

// The nodes that must therefore be stored by one kernel, and loaded by others.
std::set<Value> compared_with_their_extremes(const Function& function);

}  // namespace ingot
