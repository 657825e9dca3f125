// Makes what the user gave into what a parameter takes, or says why it can't be.
#pragma once

#include "ir/function.h"

namespace ingot::cli {

// As an array of rank 0. `written` is how messages speak of the number.
Array convert_number(const Literal& number, const std::string& written, const Parameter& parameter);

// `file` is where the array came from. A tensor that changes its element type gets a note.
Array convert_array(Array array, const std::string& file, const Parameter& parameter);

}  // namespace ingot::cli
