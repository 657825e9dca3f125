#include "runtime/matmul.h"

#include <algorithm>
#include <climits>

#include "runtime/failure.h"

namespace ingot::runtime {
namespace {

Matrices describe_operand(const Tensor& tensor, bool conjugate) {
  const int64_t rows = tensor.size(tensor.rank() - 2), row_stride = tensor.stride(tensor.rank() - 2);
  const int64_t columns = tensor.size(tensor.rank() - 1), column_stride = tensor.stride(tensor.rank() - 1);
  // The stride of an axis of size 1 means nothing, but libraries check it all the same.
  if (!conjugate && (columns == 1 || column_stride == 1) && (rows == 1 || row_stride >= columns))
    return {tensor.address(), rows == 1 ? columns : row_stride};
  if ((rows == 1 || row_stride == 1) && (columns == 1 || column_stride >= rows))
    return {tensor.address(), columns == 1 ? rows : column_stride, 0,
            conjugate ? Transform::Adjoint : Transform::Transpose};
  throw Failure(INGOT_INTERNAL_ERROR, "matmul cannot take a ", conjugate ? "conjugated " : "", rows, " x ", columns,
                " matrix with strides ", row_stride, " and ", column_stride);
}

// A batch axis, with each tensor's stride along it.
struct Axis {
  int64_t size, left, right, product;
};

// The batch axes, innermost first. Those of size 1 are left out, and those that nest in both operands are merged.
class BatchAxes {
 public:
  BatchAxes(const Tensor& left, const Tensor& right, int64_t product_stride) {
    for (int64_t axis = left.rank() - 2; axis-- > 0; product_stride *= left.size(axis))
      if (left.size(axis) > 1) add({left.size(axis), left.stride(axis), right.stride(axis), product_stride});
  }

  std::span<Axis> all() { return {axes_.data(), count_}; }

 private:
  void add(const Axis& outer) {
    Axis* inner = count_ ? &axes_[count_ - 1] : nullptr;
    if (inner && outer.left == inner->left * inner->size && outer.right == inner->right * inner->size)
      inner->size *= outer.size;
    else
      axes_[count_++] = outer;
  }

  std::array<Axis, 64> axes_;  // each at least doubles the number of elements
  size_t count_ = 0;
};

// Left matrices that lie one below another and share their right operand are a single tall matrix.
bool fold_into_rows(Gemm& gemm, const Axis& axis) {
  const bool is_stacked = gemm.m == 1 ? axis.left >= gemm.k : axis.left == gemm.m * gemm.left.row_stride;
  if (axis.right != 0 || gemm.left.transform != Transform::None || !is_stacked) return false;
  if (gemm.m * axis.size > INT_MAX || axis.left / gemm.m > INT_MAX) return false;  // beyond a 32-bit BLAS
  gemm.left.row_stride = axis.left / gemm.m;
  gemm.m *= axis.size;
  return true;
}

// A library takes one batch axis, and makes no promise about negative strides.
int64_t batchable_size(const Axis& axis) { return axis.left >= 0 && axis.right >= 0 ? axis.size : 0; }

void loop(Device& device, Gemm gemm, std::span<const Axis> axes) {
  if (axes.empty()) return device.gemm(gemm);
  const Axis& axis = axes.back();
  const int64_t element_bytes = byte_size(gemm.dtype);
  for (int64_t i = 0; i < axis.size; ++i) {
    loop(device, gemm, axes.first(axes.size() - 1));
    gemm.left.address += axis.left * element_bytes;
    gemm.right.address += axis.right * element_bytes;
    gemm.product.address += axis.product * element_bytes;
  }
}

}  // namespace

void matmul(Device& device, DType dtype, const Tensor& left, const Tensor& right, const Tensor& product, int64_t flags,
            std::array<double, 2> scale) {
  if (product.element_count() == 0) return;
  const int64_t rank = product.rank();
  const int64_t m = product.size(rank - 2), n = product.size(rank - 1), k = left.size(rank - 1);
  if (k == 0) return device.fill_zero(product.address(), product.dense_bytes());

  Gemm gemm{.dtype = dtype,
            .batch = 1,
            .m = m,
            .n = n,
            .k = k,
            .left = describe_operand(left, is_complex(dtype) && (flags & INGOT_CONJUGATE_LEFT)),
            .right = describe_operand(right, is_complex(dtype) && (flags & INGOT_CONJUGATE_RIGHT)),
            .product = {product.address(), n},
            .scale = scale,
            .allow_tf32 = (flags & INGOT_ALLOW_TF32) != 0};

  BatchAxes batch_axes(left, right, m * n);
  std::span<Axis> axes = batch_axes.all();
  if (!axes.empty() && fold_into_rows(gemm, axes.front())) axes = axes.subspan(1);
  if (const auto best = std::ranges::max_element(axes, {}, batchable_size);
      best != axes.end() && batchable_size(*best) > 0) {
    gemm.batch = best->size;
    gemm.left.batch_stride = best->left;
    gemm.right.batch_stride = best->right;
    gemm.product.batch_stride = best->product;
    best->size = 1;
  }
  loop(device, gemm, axes);
}

}  // namespace ingot::runtime
