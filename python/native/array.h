// ingot.Array: a result, or another framework's array, that any DLPack consumer can take.
#pragma once

#include <memory>

#include "python/native/memory.h"
#include "python/native/view.h"

namespace ingot::python {

struct Array {
  // Uninitialised, with the view's type, sizes and strides, on the stream's device.
  static Array like(View view, const Stream& stream);
  static Array from_dlpack(nb::handle array);

  // Both keep the strides. The first waits for the elements, and raises what failed on the way to them.
  Array copy_to_host() const;
  Array copy_within_device() const;

  View view;
  std::shared_ptr<Memory> memory;
  bool is_writable = true;
  bool is_marked_read_only = false;  // JAX's arrays must not be written either, but travel without the mark
};

// Of a host array with one element.
nb::object to_number(const Array& array);

void bind_array(nb::module_& module);

}  // namespace ingot::python
