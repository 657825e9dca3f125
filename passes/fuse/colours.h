// Very short axes that lie innermost in memory, as the colours of pixels do.
#pragma once

#include "ir/tile.h"

namespace ingot {

// Whether a GPU accesses memory in better ways if a thread has all of this axis, which the cost model does not see.
bool is_quicker_unrolled(const TileProgram& program, const TileAxis& axis);

}  // namespace ingot
