// How CUDA's libraries spell types and options.
#pragma once

#include <cublas_v2.h>

#include "runtime/dynamic_library.h"
#include "runtime/lapack.h"

namespace ingot::runtime {

inline cudaDataType to_cuda(DType dtype) {
  switch (dtype) {
    case DType::F16: return CUDA_R_16F;
    case DType::BF16: return CUDA_R_16BF;
    case DType::F32: return CUDA_R_32F;
    case DType::F64: return CUDA_R_64F;
    case DType::C64: return CUDA_C_32F;
    case DType::C128: return CUDA_C_64F;
  }
  throw Failure(INGOT_INTERNAL_ERROR, "CUDA's libraries do not take ", to_string(dtype));
}

inline cublasOperation_t to_cuda(Transform transform) {
  return transform == Transform::None ? CUBLAS_OP_N : transform == Transform::Transpose ? CUBLAS_OP_T : CUBLAS_OP_C;
}

inline cublasFillMode_t fill_mode(const LapackShape& p) {
  return p.has(INGOT_UPPER) ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

// A routine that has a form for each type.
template <class S, class D, class C, class Z>
struct Typed {
  auto operator()(DType dtype, const auto&... arguments) const {
    if (is_complex(dtype)) return dtype == DType::C64 ? c(arguments...) : z(arguments...);
    return dtype == DType::F32 ? s(arguments...) : d(arguments...);
  }

  S s;
  D d;
  C c;
  Z z;
};

// As INGOT_BIND, for the forms whose names have S, D, C or Z after the prefix.
#define INGOT_BIND_TYPED(member, prefix, real, complex) \
  INGOT_BIND_FOUR(member, prefix##S##real, prefix##D##real, prefix##C##complex, prefix##Z##complex)
#define INGOT_BIND_FOUR(member, s, d, c, z)                                      \
  Typed<decltype(&::s), decltype(&::d), decltype(&::c), decltype(&::z)> member { \
    INGOT_FIND(s), INGOT_FIND(d), INGOT_FIND(c), INGOT_FIND(z)                   \
  }

// `get` is a library's GetProperty.
std::string read_version(auto get) {
  int major = 0, minor = 0, patch = 0;
  get(MAJOR_VERSION, &major);
  get(MINOR_VERSION, &minor);
  get(PATCH_LEVEL, &patch);
  return concat(major, ".", minor, ".", patch);
}

}  // namespace ingot::runtime
