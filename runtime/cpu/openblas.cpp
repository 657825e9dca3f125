#include "runtime/cpu/openblas.h"

#include <cblas.h>

#include <algorithm>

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
  INGOT_BIND(cblas_ssyrk);
  INGOT_BIND(cblas_dsyrk);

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

template <class Real>
Real* data_of(const Matrices& matrices) {
  return static_cast<Real*>(to_pointer(matrices.address));
}

template <class Real, class Scalar>
void multiply_each(auto routine, const Gemm& batch, Scalar scale, Scalar zero) {
  for (int64_t i = 0; i < batch.batch; ++i) {
    const Gemm g = batch.slice(i, 1);
    routine(CblasRowMajor, to_cblas(g.left.transform), to_cblas(g.right.transform), to_int(g.m), to_int(g.n),
            to_int(g.k), scale, data_of<Real>(g.left), to_int(g.left.row_stride), data_of<Real>(g.right),
            to_int(g.right.row_stride), zero, data_of<Real>(g.product), to_int(g.product.row_stride));
  }
}

// A matrix by its own transpose, with so many terms that half of them outweigh a copy of a triangle.
bool is_large_gram(const Gemm& g) {
  constexpr int64_t least_size = 128;
  return g.left.address == g.right.address && g.left.row_stride == g.right.row_stride &&
         g.left.transform != g.right.transform && g.m == g.n && g.batch == 1 && std::min(g.m, g.k) >= least_size;
}

template <class Real>
void multiply_real(auto general, auto symmetric, const Gemm& g) {
  const Real scale = g.scale_as<Real>()[0];
  if (!is_large_gram(g)) return multiply_each<Real>(general, g, scale, Real{0});
  Real* const product = data_of<Real>(g.product);
  const int64_t stride = g.product.row_stride;
  symmetric(CblasRowMajor, CblasUpper, to_cblas(g.left.transform), to_int(g.m), to_int(g.k), scale,
            data_of<Real>(g.left), to_int(g.left.row_stride), 0, product, to_int(stride));
  constexpr int64_t columns_in_cache = 8;
  for (int64_t first = 0; first < g.m; first += columns_in_cache)
    for (int64_t i = first; i < g.m; ++i)
      for (int64_t j = first; j < std::min(first + columns_in_cache, i); ++j)
        product[i * stride + j] = product[j * stride + i];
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
    case DType::F32: return multiply_real<float>(openblas().cblas_sgemm, openblas().cblas_ssyrk, gemm);
    case DType::F64: return multiply_real<double>(openblas().cblas_dgemm, openblas().cblas_dsyrk, gemm);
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
