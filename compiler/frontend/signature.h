// Annotations: what an entry takes and what it promises to return.
#pragma once

#include "compiler/frontend/elaborate.h"
#include "compiler/frontend/interpreter.h"

namespace ingot::frontend {

struct Signature {
  Names locals;                                 // the parameters and sizes, as the body sees them
  std::vector<std::pair<int, Tensor>> updated;  // the `inout` parameters, by position
  std::vector<std::string> bound_names;         // those of the options' bindings that it has
};

// Gives the tracer's function its parameters.
Signature declare_parameters(Interpreter& interpreter, const Closure& entry, const FrontendOptions& options);

// Checks a result against the return annotation, and gives Python numbers the types that it names.
Object conform_result(Interpreter& interpreter, const Closure& entry, const Names& locals, const Object& result);

// When an annotated function is called, the sizes in its signature become variables of its body.
void bind_annotated_sizes(Interpreter& interpreter, const Closure& closure, Names& locals);

}  // namespace ingot::frontend
