// Elementwise ops on known numbers.
#pragma once

#include <optional>
#include <span>

#include "ir/literal.h"
#include "ir/op.h"

namespace ingot {

// What `op` gives for operands that are all of type `dtype`, but for a Where's condition. Nothing, where that is better
// left to the generated code.
std::optional<Literal> fold(Op op, DType dtype, std::span<const Literal> operands);

// What leaves a value unchanged under a reduction's combiner.
Literal identity_of(Op combiner, DType dtype);

}  // namespace ingot
