#include "python/native/view.h"

#include <algorithm>
#include <cstring>

namespace ingot::python {
namespace {

constexpr int64_t max_bytes = int64_t{1} << 58;

void copy_from_axis(int axis, const View& to, char* target, const View& from, const char* source) {
  const int64_t bytes = to.element_bytes();
  if (axis == to.rank) {
    std::memcpy(target, source, bytes);
  } else if (axis == to.rank - 1 && to.strides[axis] == 1 && from.strides[axis] == 1) {
    std::memcpy(target, source, bytes * to.sizes[axis]);
  } else {
    for (int64_t i = 0; i < to.sizes[axis]; ++i)
      copy_from_axis(axis + 1, to, target + i * to.strides[axis] * bytes, from,
                     source + i * from.strides[axis] * bytes);
  }
}

}  // namespace

View::View(DLDataType dtype, std::span<const int64_t> given) : dtype(dtype), rank(static_cast<int>(given.size())) {
  if (given.size() > sizes.size())
    raise(INGOT_INVALID_ARGUMENT,
          concat("its rank is ", given.size(), ", but at most ", sizes.size(), " is supported"));
  int64_t stride = 1;
  for (int axis = rank; axis-- > 0;) {
    sizes[axis] = given[axis];
    strides[axis] = stride;
    if (__builtin_mul_overflow(stride, std::max<int64_t>(sizes[axis], 1), &stride) || stride > max_bytes)
      raise(INGOT_OUT_OF_MEMORY, "an array has more elements than any memory holds");
  }
}

View::View(const DLTensor& tensor) : View(tensor.dtype, {tensor.shape, static_cast<size_t>(tensor.ndim)}) {
  data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  device = tensor.device;
  if (!tensor.strides) return;
  // CuPy divides a negative stride in bytes as if it were unsigned. Multiplying back undoes that, and changes no other.
  const int64_t bytes = std::max<int64_t>(element_bytes(), 1);
  for (int axis = 0; axis < rank; ++axis)
    strides[axis] = static_cast<int64_t>(static_cast<uint64_t>(tensor.strides[axis]) * bytes) / bytes;
}

DLTensor View::tensor() const {
  return {data, device, rank, dtype, const_cast<int64_t*>(sizes.data()), const_cast<int64_t*>(strides.data()), 0};
}

int64_t View::element_count() const {
  int64_t count = 1;
  for (const int64_t size : shape()) count *= size;
  return count;
}

bool View::is_dense() const {
  int64_t stride = 1;
  for (int axis = rank; axis-- > 0; stride *= sizes[axis])
    if (sizes[axis] > 1 && strides[axis] != stride) return element_count() == 0;
  return true;
}

View::Extent View::extent() const {
  if (element_count() == 0) return {};
  Extent extent{0, element_bytes()};
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t reach = (sizes[axis] - 1) * strides[axis] * element_bytes();
    extent.bytes += std::abs(reach);
    if (reach < 0) extent.before -= reach;
  }
  return extent;
}

void copy_elements(const View& to, const View& from) {
  if (to.element_count() == 0) return;
  without_gil([&] {
    copy_from_axis(0, to, to.data, from, from.data);
    return true;
  });
}

}  // namespace ingot::python
