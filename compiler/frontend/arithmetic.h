// Elementwise ops as NumPy applies them: with broadcasting, promotion and their checks.
#pragma once

#include "compiler/frontend/tracer.h"

namespace ingot::frontend {

// Constants are folded and sizes stay in their algebra, so that results can serve as axes and shapes.
Value apply(Tracer& tracer, Op op, std::vector<Value> operands);

}  // namespace ingot::frontend
