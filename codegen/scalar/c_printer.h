// Prints functions as C99 or CUDA C++, whose statements and expressions are the same but for the prelude's helpers.
#pragma once

#include "codegen/scalar/ir.h"
#include "codegen/scalar/writer.h"

namespace ingot::scalar {

// `prefix` is all that comes before the function's name; `restrict_word` is the dialect's.
void print_function(Writer& w, const Module& module, const Function& function, const std::string& prefix,
                    std::string_view restrict_word);

// A record needs its &; arrays and functions do not.
std::string address_of(const Module& module, const std::string& symbol);
std::string spell_type(const Type& type);
std::string spell_constant(const Literal& value, DType dtype);

}  // namespace ingot::scalar
