// What the host program works out about where the buffers of a call lie.
#pragma once

#include "codegen/host/lowered.h"

namespace ingot::codegen::host {

// Gives the parameters' strides, and the variables that say what must be copied, their values.
void define_layouts(Frame& frame, const LoweredEntry& entry);
// Runs `work` in a trip of one of the entry's regions, with the layouts of its body defined.
void within_trip(Frame& frame, const LoweredEntry& entry, const LoweredStep& step, Expr trip,
                 const std::function<void()>& work);
Expr is_met(Frame& frame, const Requirements& requirements);
// Of a view for which no staging is needed at this call.
Layout usable_layout(const BufferView& view, const Buffer& buffer);

}  // namespace ingot::codegen::host
