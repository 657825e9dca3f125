// Reads the part of Python 3.12 that the graph language has. The first fault is thrown as a located Error.
#pragma once

#include "compiler/syntax/tree.h"

namespace ingot::syntax {

File parse(std::shared_ptr<const Source> source);

// The whole source is one expression or bare tuple, as for Python's `eval`.
ExpressionPtr parse_expression(std::shared_ptr<const Source> source);

}  // namespace ingot::syntax
