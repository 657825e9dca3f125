// Joins the two sides of a condition that is known only at the call.
#pragma once

#include "compiler/frontend/snapshot.h"

namespace ingot::frontend {

// Gives the variables and the written tensors what they hold afterwards. A name that one side lacks is not read
// after that side.
void merge(Tracer& tracer, Variables& variables, Value condition, const Snapshot& if_true, const Snapshot& if_false);

}  // namespace ingot::frontend
