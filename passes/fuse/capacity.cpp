#include "passes/fuse/capacity.h"

namespace ingot::capacity {

std::optional<int64_t> constant_count(std::span<const Size> shape) {
  constexpr int64_t far_too_many = int64_t{1} << 30;
  int64_t count = 1;
  for (const Size& size : shape) {
    if (size.constant().value_or(0) <= 0) return std::nullopt;
    count = std::min(count * std::min(*size.constant(), far_too_many), far_too_many);
  }
  return count;
}

bool fits(std::span<const Size> shape, DType dtype, int64_t bytes) {
  const std::optional<int64_t> count = constant_count(shape);
  return count && *count * byte_size(dtype) <= bytes;
}

bool may_fill_a_pack(Value matrices) {
  const Shape& shape = (matrices.op() == Op::Broadcast ? matrices[0] : matrices).shape();
  return shape.size() > 2 && product(std::span(shape).first(shape.size() - 2)).bounds().high >= least_packed_batch;
}

}  // namespace ingot::capacity
