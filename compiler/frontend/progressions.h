// Python integers that a loop changes by a simple rule, such as `k += 2` or `size //= 2`. What they are in each trip
// follows from its number, so the host knows them and they can be sizes.
#pragma once

#include "compiler/frontend/carries.h"

namespace ingot::frontend {

struct Progression {
  enum class Rule : uint8_t { Add, Replace, Multiply, Divide, DivideUp };
  Rule rule;
  Size first;
  Size operand;  // to add or to replace by, it may depend on the counter; otherwise it is a constant
  Size counter;
  bool is_size = false;  // in the loop

  Size after(Tracer& tracer, const Size& trips) const;
};

struct Progressions {
  std::map<std::string, Progression> by_name;
  std::optional<Size> trips;  // absent unless they are known at the call
};

bool may_have_progressions(Tracer& tracer, const Scope& scope, const LoopBody& loop);
// `test` gives the condition of a `while`.
Progressions find_progressions(Tracer& tracer, Scope& scope, const LoopBody& loop, const std::function<Value()>& test);

}  // namespace ingot::frontend
