// How the host program learns where the temporaries of a call lie.
#pragma once

#include "codegen/host/frame.h"
#include "codegen/host/program.h"

namespace ingot::codegen::host {

// Gives the offsets in the entry's workspaces their values. Its layouts must be defined, and its checks made.
void arrange_workspaces(ModuleWriter& writer, Frame& frame, const LoweredEntry& entry);

}  // namespace ingot::codegen::host
