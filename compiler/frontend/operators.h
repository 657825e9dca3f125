// Python's operators on objects. `@`, `and` and `or` need the interpreter and are not here.
#pragma once

#include "compiler/frontend/tracer.h"
#include "compiler/syntax/tree.h"

namespace ingot::frontend {

Object unary(Tracer& tracer, syntax::Operator op, const Object& operand);
// Comparisons too.
Object binary(Tracer& tracer, syntax::Operator op, const Object& left, const Object& right);
// `a if condition else b`, for a condition that is not known now.
Object select(Tracer& tracer, Value condition, const Object& a, const Object& b);

// The items that iterating over an object gives. Their number must be known now.
Objects items_of(Tracer& tracer, const Object& iterable);
// Of a range, a tensor, or Items.
Items lazy_items(Tracer& tracer, const Object& iterable);
void check_sequence_length(int64_t length);

}  // namespace ingot::frontend
