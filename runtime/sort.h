// What a device is asked to sort.
#pragma once

#include "runtime/tensor.h"

namespace ingot::runtime {

class Device;

// See ingot_runtime.argsort. A device gets at least one row, of at least two keys.
struct Sort {
  DType dtype;
  int64_t rows, length;
  int64_t keys, positions, scratch;
};

void argsort(Device& device, const Sort& sort);

}  // namespace ingot::runtime
