// Globals whose contents are put into the finished object file. Some are not known while LLVM runs. Others can take
// hundreds of megabytes, of which it would hold several copies.
#pragma once

#include "codegen/scalar/ir.h"

namespace ingot::codegen::host {

// Each has one to itself, so that it can grow.
std::string section_of_late(const scalar::Global& global);

// Frees the globals as it goes.
void fill_in_late_globals(std::string& object, std::deque<scalar::Global> globals);

}  // namespace ingot::codegen::host
