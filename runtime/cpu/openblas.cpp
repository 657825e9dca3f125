#include "runtime/cpu/openblas.h"

#include <cblas.h>

#include "runtime/lapack.h"

namespace ingot::runtime {
namespace {

struct OpenBlas {
  DynamicLibrary library{
      {.soname = "libopenblas.so.0", .advice = "install OpenBLAS, or add its folder to LD_LIBRARY_PATH"}};
  INGOT_BIND(openblas_get_config);
  INGOT_BIND(cblas_sgemm);
  INGOT_BIND(cblas_dgemm);
  INGOT_BIND(cblas_cgemm);
  INGOT_BIND(cblas_zgemm);

  OpenBlas() {
    if (std::string_view(openblas_get_config()).find("USE64BITINT") != std::string_view::npos)
      throw Failure(INGOT_MISSING_LIBRARY, library.path(), " takes 64-bit integers; Ingot needs the usual build");
  }
};

const OpenBlas& openblas() {
  static const OpenBlas loaded;
  return loaded;
}

CBLAS_TRANSPOSE to_cblas(Transform transform) {
  return transform == Transform::None ? CblasNoTrans : transform == Transform::Transpose ? CblasTrans : CblasConjTrans;
}

template <class Real, class Scalar>
void multiply_each(auto routine, const Gemm& batch, Scalar scale, Scalar zero) {
  const auto data = [](const Matrices& matrices) { return static_cast<Real*>(to_pointer(matrices.address)); };
  for (int64_t i = 0; i < batch.batch; ++i) {
    const Gemm g = batch.slice(i, 1);
    routine(CblasRowMajor, to_cblas(g.left.transform), to_cblas(g.right.transform), to_int(g.m), to_int(g.n),
            to_int(g.k), scale, data(g.left), to_int(g.left.row_stride), data(g.right), to_int(g.right.row_stride),
            zero, data(g.product), to_int(g.product.row_stride));
  }
}

template <class Real>
void multiply_real(auto routine, const Gemm& gemm) {
  multiply_each<Real>(routine, gemm, gemm.scale_as<Real>()[0], Real{0});
}

template <class Real>
void multiply_complex(auto routine, const Gemm& gemm) {
  const std::array<Real, 2> scale = gemm.scale_as<Real>(), zero{};
  multiply_each<Real>(routine, gemm, scale.data(), zero.data());
}

}  // namespace

void load_openblas() { openblas(); }

void* find_in_openblas(const char* symbol) { return openblas().library.find<void*>(symbol); }

void openblas_gemm(const Gemm& gemm) {
  switch (gemm.dtype) {
    case DType::F32: return multiply_real<float>(openblas().cblas_sgemm, gemm);
    case DType::F64: return multiply_real<double>(openblas().cblas_dgemm, gemm);
    case DType::C64: return multiply_complex<float>(openblas().cblas_cgemm, gemm);
    case DType::C128: return multiply_complex<double>(openblas().cblas_zgemm, gemm);
    default: throw Failure(INGOT_INTERNAL_ERROR, "OpenBLAS cannot multiply matrices of ", to_string(gemm.dtype));
  }
}

LibraryDescription describe_openblas() {
  std::string_view words = openblas().openblas_get_config();  // "OpenBLAS 0.3.30 DYNAMIC_ARCH ..."
  words.remove_prefix(words.find(' ') + 1);
  return {std::string(words.substr(0, words.find(' '))), openblas().library.path()};
}

}  // namespace ingot::runtime
