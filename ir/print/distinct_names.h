// Names for people, who read a function and the bodies of its regions as one text.
#pragma once

#include "ir/schedule.h"

namespace ingot::printing {

// No two parameters of a function are called the same, and no temporary is called as a size or another buffer is, in
// any body. What a region only reads has one name inside and outside it.
Program with_distinct_names(Program program);

}  // namespace ingot::printing
