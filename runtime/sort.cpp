#include "runtime/sort.h"

#include "runtime/device.h"
#include "runtime/failure.h"

namespace ingot::runtime {

void argsort(Device& device, const Sort& sort) {
  const int64_t kind = code(sort.dtype), bits = bit_size(sort.dtype);
  if ((kind != kDLInt && kind != kDLUInt && kind != kDLFloat) || (bits != 32 && bits != 64))
    throw Failure(INGOT_INTERNAL_ERROR, "there is no sort of ", to_string(sort.dtype));
  if (sort.rows == 0 || sort.length == 0) return;
  if (sort.length == 1) return device.fill_zero(sort.positions, sort.rows * sizeof(int64_t));
  device.argsort(sort);
}

}  // namespace ingot::runtime
