#include "runtime/tensor.h"

#include "runtime/failure.h"

namespace ingot::runtime {

std::string to_string(DType dtype) {
  const int64_t bits = bit_size(dtype);
  switch (code(dtype)) {
    case kDLBool: return bits == 8 ? "bool" : concat("bool", bits);
    case kDLInt: return concat("i", bits);
    case kDLUInt: return concat("u", bits);
    case kDLFloat: return concat("f", bits);
    case kDLBfloat: return concat("bf", bits);
    case kDLComplex: return concat("c", bits);
    default: return concat("DLPack type ", code(dtype), " of ", bits, " bits");
  }
}

int64_t Tensor::element_count() const {
  int64_t count = 1;
  for (int64_t size : sizes()) count *= size;
  return count;
}

bool Tensor::is_dense() const {
  if (element_count() == 0) return true;
  int64_t dense_stride = 1;
  for (int64_t axis = rank_; axis-- > 0; dense_stride *= size(axis))
    if (size(axis) > 1 && stride(axis) != dense_stride) return false;
  return true;
}

}  // namespace ingot::runtime
