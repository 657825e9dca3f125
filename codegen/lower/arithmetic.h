// NumPy's elementwise operations in terms of C's. This is the one place that knows where the two differ.
#pragma once

#include "codegen/lower/number.h"

namespace ingot::codegen {

// `dtype` is the result's.
Number lower_elementwise(Op op, DType dtype, std::span<const Number> operands, Processor processor);

// At one point, for complex operands.
Number lower_complex(Op op, DType dtype, std::span<const Number> operands);

// LAPACK's measure for pivots.
Expr pivot_magnitude(const Number& x);

// Whether a / b is a whole number over a moderate constant, which a GPU divides in three steps.
bool is_whole_over_constant(Expr a, Expr b);

// Python's // and % on integers; both give 0 for a divisor of 0.
Expr floor_quotient(Expr a, Expr b);
Expr floor_remainder(Expr a, Expr b);

}  // namespace ingot::codegen
