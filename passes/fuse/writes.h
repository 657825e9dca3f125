// Which parts of an output are stored.
#pragma once

#include "ir/function.h"

namespace ingot {

// An output is written whole, unless it is its `inout` parameter with a few windows replaced.
struct Write {
  Value value;
  Index index;  // in terms of make_index(value.shape(), "i")
};
std::vector<Write> writes_of(const Output& output);

}  // namespace ingot
