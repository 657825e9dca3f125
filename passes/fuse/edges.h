// Boundary conditions such as `u[0] = u[1]` and `u[:, -1] = u[:, 1]`. Under a mask each would double the work of the
// tensor beneath, so they are taken as arithmetic on its index.
#pragma once

#include "ir/graph.h"

namespace ingot {

// Whether the node is an Update of the first or the last of a tensor's slices along one axis, by another of them.
bool copies_to_edge(Value node);

// The axis of such a node, unless the slice is the edge's neighbour, or that of an Extend, unless it wraps. Their
// arithmetic can grow several times with each copy along the same axis.
std::optional<int> axis_of_far_copy(Value node);

// The element of such a node's first operand that it has at `index`.
Index index_beneath_edge(Value update, Index index);

}  // namespace ingot
