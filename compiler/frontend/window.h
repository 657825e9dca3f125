// x[i] and x[i : i + k] for an integer i that lives on the device. Like any basic index, they give views.
#pragma once

#include "compiler/frontend/tracer.h"

namespace ingot::frontend {

// Consecutive elements along an axis.
struct Window {
  Value start;
  Size length;
  Size count;      // of its elements that are selected
  Value is_valid;  // null if it always is. Otherwise, where it is not, reads give NaN or 0 and writes are dropped
};

bool is_device_integer(Tracer& tracer, const Object& object);

Window window_at(Tracer& tracer, Value index, const Size& extent, const Message& axis);
// From the lowest to the highest element that the slice selects, with this step.
Window window_around(Tracer& tracer, const Slice& slice, const Size& step, const Size& extent, const Message& axis);

Tensor view_window(const Tensor& tensor, int axis, const Window& window);
// `whole`, changed so that `gathered`, the Gather in such a view, is `part`.
Value put_window_back(const Function& function, Value gathered, Value whole, Value part);

// Whether x is what an `inout` parameter or a loop's carry holds. A scatter can then change it in place.
bool stays_in_place(const Function& function, Value x);

}  // namespace ingot::frontend
