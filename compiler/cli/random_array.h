// The arguments that --random makes.
#pragma once

#include "ir/literal.h"

namespace ingot::cli {

// Standard normal floats and complex parts, integers of one digit, or fair bools. They depend on the arguments alone,
// and are the same on every machine.
Array random_array(std::string_view seed, DType dtype, std::vector<int64_t> shape);

}  // namespace ingot::cli
