// How much memory a step moves.
#pragma once

#include "ir/schedule.h"

namespace ingot {

// The bytes read plus the bytes written, each counted once. A transfer's are counted on one side.
Size bytes_moved(const Step& step, std::span<const Buffer> buffers);

}  // namespace ingot
