// The conditions that the host program tests.
#pragma once

#include "codegen/host/program.h"

namespace ingot::codegen::host {

// Returns from the function with this failure unless `holds`.
void require(ModuleWriter& writer, Frame& frame, const Function& function, Expr holds, int64_t status,
             const std::string& pattern, const std::vector<Expr>& numbers, const Location& at);
// The same for each of the function's own checks.
void require_checks(ModuleWriter& writer, Frame& frame, const Function& function);
Expr all_checks_hold(Frame& frame, const Function& function);

}  // namespace ingot::codegen::host
