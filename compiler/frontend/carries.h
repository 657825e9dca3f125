// Finds what a loop carries from trip to trip, by tracing its body until that no longer changes, and makes the region.
#pragma once

#include <set>

#include "compiler/frontend/snapshot.h"

namespace ingot::frontend {

namespace jump {
inline const std::string goes_on = "<goes on>";  // after a trip that may be the last
}

struct LoopBody {
  Region region;                   // its trips and counter
  Value starts;                    // whether there is a first trip, if that depends on more than their number
  std::set<std::string> assigned;  // the names that it may assign
  std::function<void()> trip;
};

// Gives the scope's names and the written tensors what they hold afterwards. Does nothing, and says so, if the loop has
// a constant number of trips and touches only Python's own numbers.
bool roll(Tracer& tracer, Scope& scope, const LoopBody& body);
// Only traces it. The last trip that is traced stands for any.
void rehearse_loop(Tracer& tracer, Scope& scope, const LoopBody& body);

}  // namespace ingot::frontend
