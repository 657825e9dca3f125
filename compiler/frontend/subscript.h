// x[index], read and written.
#pragma once

#include "compiler/frontend/tracer.h"

namespace ingot::frontend {

// A tensor under the basic parts of an index, and the arrays that are left to apply.
struct Indexed {
  Tensor view;
  Objects arrays;  // integer arrays or one mask, for consecutive axes of the view
  int axis = 0;    // the first of those, which is also where NumPy puts the arrays' own axes
  bool is_masked = false;
};

Indexed apply_basic_indices(Tracer& tracer, const Tensor& tensor, const Object& index);
// Whether an index holds integer arrays or masks, with which it selects a copy.
bool is_advanced(Tracer& tracer, const Object& index);

// These two take no advanced index.
Object get_item(Tracer& tracer, const Object& container, const Object& index);
void set_item(Tracer& tracer, const Object& container, const Object& index, const Object& item);

// target[...] = item, with NumPy's cast and broadcast.
void write_tensor(Tracer& tracer, const Tensor& target, const Object& item);

}  // namespace ingot::frontend
