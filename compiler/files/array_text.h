// Arrays as text for people.
#pragma once

#include <string>

#include "ir/literal.h"

namespace ingot {

// What NumPy 2's `print(array)` shows with default options, without the final newline. bf16 is shown as f32.
std::string format_array(const Array& array);

}  // namespace ingot
