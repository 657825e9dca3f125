// What a function does, apart from its names and comments.
#pragma once

#include "codegen/scalar/ir.h"

namespace ingot::scalar {

// Bytes that are equal for two functions only if either can stand for the other.
std::string essence_of(const Function& function, bool with_lines);

}  // namespace ingot::scalar
