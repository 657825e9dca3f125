// Frames: sliding windows that begin a hop apart, as in a spectrogram or a pooling.
#pragma once

#include "ir/graph.h"

namespace ingot::derivatives {

// The same Slice of `windows`, but as views whose adjoints add up only the frames that it takes, and not all windows.
// Null, unless it skips some windows.
Value slice_of_windows(Value slice, Value windows);

}  // namespace ingot::derivatives
