// The derivative of each op. Reverse mode is `tangent` and then `pull_back`, so an op that is not linear has one rule.
#pragma once

#include <functional>

#include "ir/build.h"

namespace ingot::derivatives {

// Gives null for zero.
using TangentOf = std::function<Value(Value)>;

// The share of y's tangent that comes from operand i, whose tangent is t. Null stands for zero.
Value tangent(Value y, int i, Value t);

// The tangents of all results of a factorisation or a solve.
std::vector<Value> routine_tangents(Value y, const TangentOf& tangent_of);

// The tangent of an expression that has a rule as a whole, or null if y is not one.
Value composite_tangent(Value y, const TangentOf& tangent_of);

// y is linear in operand i: carries its cotangent c back to that operand. This is the adjoint under Re<a, b>.
Value pull_back(Value y, int i, Value c);

// What the rules are written with.
inline Value number(Value like, double value) { return constant_like(like, value); }
inline Value operator+(double a, Value b) { return number(b, a) + b; }
inline Value operator-(double a, Value b) { return number(b, a) - b; }
inline Value operator*(double a, Value b) { return number(b, a) * b; }
inline Value operator/(double a, Value b) { return number(b, a) / b; }
inline Value operator-(Value a, double b) { return a - number(a, b); }
inline Value equal(Value a, Value b) { return elementwise(Op::Equal, {a, b}); }
inline Value equal(Value a, double b) { return equal(a, number(a, b)); }
inline Value unless_zero(Value x) { return where(equal(x, 0), number(x, 1), x); }
// Re(conj(z) t).
inline Value along(Value z, Value t) { return is_complex(t.dtype()) ? of(Op::Real, conjugate(z) * t) : z * t; }
inline Value zeros_like(Value x) { return zeros(x.graph(), x.type()); }
inline bool is_added_at(Value y) { return y.op() == Op::Scatter && y.attributes().combiner == Op::Add; }
// Either may be null.
inline Value plus(Value a, Value b) { return a && b ? a + b : a ? a : b; }
// That of a reduction's operand, with 1 for each axis that it removes.
Shape kept_shape(Value reduction);
// A reduction's result, or something of its shape, for each element of its operand.
Value spread(Value reduction, Value x);
Value flip(Value x, int axis);

}  // namespace ingot::derivatives
