// Elementwise operations at all of a thread's points. On a GPU, some take fewer instructions together than one by one.
#pragma once

#include "codegen/lower/number.h"

namespace ingot::codegen {

// As `lower_elementwise`, at points that are given by their operands. If `exist` is given, the result
// may be anything at a point for which it is false.
std::vector<Number> lower_at_points(Op op, DType dtype, std::span<const std::vector<Number>> points,
                                    Processor processor, std::span<const Expr> exist = {});

}  // namespace ingot::codegen
