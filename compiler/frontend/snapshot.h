// What a function's names and the older tensors hold at the end of a branch or of a loop's trip.
#pragma once

#include "compiler/frontend/tracer.h"
#include "compiler/frontend/variables.h"

namespace ingot::frontend {

// After a jump that only some calls make, these names say where it went. No graph file can spell them.
namespace jump {
inline const std::string skips = "<skips>";      // the rest of the trip, or of the function
inline const std::string leaves = "<leaves>";    // the innermost loop
inline const std::string returns = "<returns>";  // with `result`
inline const std::string result = "<result>";
inline const std::array flags{skips, leaves, returns};
}  // namespace jump

// Beside a name that only some calls assign, this one says whether it has been.
inline std::string assignment_flag(std::string_view name) { return "?" + std::string(name); }
inline bool is_assignment_flag(const std::string& name) { return name.starts_with('?'); }

// An object, through any nesting of sequences.
struct Held {
  Object object;
  Objects leaves;
  std::vector<Value> values;  // of the leaves that are numeric

  // It holds a Lost if a tensor can no longer be read.
  Held(Tracer& tracer, Object given);
  bool has_form_of(const Held& other) const;
  Object with_leaves(const Objects& others) const;
};

struct Snapshot {
  std::map<std::string, Held> names;
  std::vector<std::pair<Tensor, Value>> written;  // null for one that can no longer be read
  Trace trace;

  // Null, unless it was written.
  Value value_of(const Tensor& whole) const;
  // Whether a write to what may be the same memory leaves it unreadable.
  bool spoils(const Tensor& whole) const;
};

// Traces `body` and takes all that it did back.
Snapshot rehearse(Tracer& tracer, Variables& variables, const std::function<void()>& body);

// The type in which a name can hold either, if there is one. Shapes are left to the caller.
std::optional<Type> common_type(Value a, Value b);
Value conform(Tracer& tracer, Value x, const Type& type);

}  // namespace ingot::frontend
