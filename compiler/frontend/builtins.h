// The functions that are written in C++.
#pragma once

#include "compiler/frontend/tracer.h"

namespace ingot::frontend {

// Python's built-in functions and types.
void add_builtins(Scope& scope);
// The module _primitives, on which the library is written.
void add_primitives(Scope& scope);
void add_object_primitives(Scope& scope);

// f32(x), int(x) and the like.
Object construct(Tracer& tracer, const TypeName& type, const Arguments& arguments);

}  // namespace ingot::frontend
