// Whether elements share bytes. Views that only interleave, like x[::2] and x[1::2], do not.
//
// The question is NP-complete, so for contrived strides the search gives up and answers yes.
#pragma once

#include "runtime/tensor.h"

namespace ingot::runtime {

bool overlaps_itself(const Tensor& tensor);
bool overlap(const Tensor& a, const Tensor& b);

}  // namespace ingot::runtime
