// The structure of an annotation. Its sizes stay syntax, since they can be evaluated only when all names are known.
#pragma once

#include "compiler/frontend/interpreter.h"

namespace ingot::frontend {

struct Annotation {
  enum class Kind : uint8_t { Scalar, Tensor, Tuple, None };
  Kind kind = Kind::None;
  Location location;
  TypeName type{DType::F32};
  std::vector<const syntax::Expression*> sizes;
  std::vector<Annotation> members;
  bool on_host = false;
  Access access = Access::Read;
};

Annotation read_annotation(Interpreter& interpreter, Scope& scope, const syntax::Expression& expression);

// The name, if the expression is one.
const std::string* bare_name(const syntax::Expression& expression);

}  // namespace ingot::frontend
