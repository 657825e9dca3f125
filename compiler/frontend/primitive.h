// How a function of the module _primitives is declared, and reads its arguments.
#pragma once

#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/operators.h"

namespace ingot::frontend {

struct Call {
  Interpreter& interpreter;
  const Objects& arguments;
  Tracer& tracer = interpreter.tracer();

  Tensor tensor(size_t i) const { return tracer.tensor(arguments[i]); }
  Value value(size_t i) const { return tensor(i).read(); }
  Message message(size_t i) const { return spell_object(arguments[i]); }
  bool flag(size_t i) const;
  std::vector<Size> sizes(const Object& sequence) const;
  Shape shape(size_t i) const;
  std::vector<Size> one_for_each_axis(size_t i, int rank) const;
  std::vector<int> axes(size_t i, int rank) const;
  Op combiner(size_t i) const;
};

struct Primitive {
  const char* name;
  size_t arity;
  Object (*run)(const Call&);
};

void define(Scope& scope, std::span<const Primitive> primitives);

// Transforms, factorisations, and their failures.
std::span<const Primitive> routine_primitives();
std::span<const Primitive> gather_primitives();
std::span<const Primitive> derivative_primitives();

}  // namespace ingot::frontend
