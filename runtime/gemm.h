// What a BLAS library is asked for.
#pragma once

#include <array>

#include "runtime/tensor.h"

namespace ingot::runtime {

enum class Transform { None, Transpose, Adjoint };

// Row-major matrices, evenly spaced. Strides count elements.
struct Matrices {
  int64_t address;
  int64_t row_stride;        // at least 1, and at least the stored rows' length
  int64_t batch_stride = 0;  // never negative
  Transform transform = Transform::None;
};

// product = scale * transform(left) @ transform(right), as [m, k] @ [k, n]. No size is zero.
struct Gemm {
  DType dtype;
  int64_t batch, m, n, k;
  Matrices left, right, product;
  alignas(16) std::array<double, 2> scale;  // real, imaginary; aligned as CUDA's complex types are
  bool allow_tf32;

  // The products from `first` on, `count` of them.
  Gemm slice(int64_t first, int64_t count) const {
    Gemm part = *this;
    part.batch = count;
    for (Matrices* matrices : {&part.left, &part.right, &part.product})
      matrices->address += first * matrices->batch_stride * byte_size(dtype);
    return part;
  }

  template <class Real>
  std::array<Real, 2> scale_as() const {
    return {static_cast<Real>(scale[0]), static_cast<Real>(scale[1])};
  }
};

}  // namespace ingot::runtime
