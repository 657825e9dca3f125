// x[index], read and written.
#pragma once

#include "compiler/frontend/tracer.h"

namespace ingot::frontend {

Object get_item(Tracer& tracer, const Object& container, const Object& index);
void set_item(Tracer& tracer, const Object& container, const Object& index, const Object& item);

// target[...] = item, with NumPy's cast and broadcast.
void write_tensor(Tracer& tracer, const Tensor& target, const Object& item);

}  // namespace ingot::frontend
