// Whether the integers in a tensor name elements of an axis.
#pragma once

#include "compiler/frontend/tracer.h"

namespace ingot::frontend {

struct Positions {
  Value value;     // i64, counted from the start. Out of range where the index is
  Value is_valid;  // null if no index can be out of range
};

// Checks constants at the call and records a failure for other indices, unless they are provably in range.
Positions resolve_positions(Tracer& tracer, Value index, const Size& extent, const Message& axis);

}  // namespace ingot::frontend
