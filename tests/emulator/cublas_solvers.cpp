// The stand-in for cuBLAS's triangular and batched solvers.
#include <cstring>

#include "tests/emulator/cublas.h"
#include "tests/emulator/fault.h"
#include "tests/emulator/solver.h"

namespace ingot::emulator {
namespace {

constexpr int max_batch = 65'535, max_sides = 524'280;

Array matrix(Window& window, const char* name, const Lapack& p, const void* data, int64_t count, Access access) {
  return open(window, name, data, count, byte_size(p.dtype), access);
}

// `finish` opens what a member has besides its first matrix, and solves.
cublasStatus_t for_each_member(cublasHandle_t handle, const char* name, const Lapack& shape, const void* table,
                               int leading, int batch, const std::function<void(Window&, Lapack, int)>& finish) {
  require_dense(leading, shape.m);
  if (batch > max_batch || std::max(shape.m, shape.n) > max_sides) return CUBLAS_STATUS_EXECUTION_FAILED;
  return submit(handle, name, [=](Window& window) {
    Lapack p = shape;
    for (int i = 0; i < batch; ++i) {
      p.a = matrix(window, "a matrix", p, look_up(window, table, i), int64_t{p.m} * p.n, Access::Write);
      finish(window, p, i);
    }
  });
}

Lapack describe_trsm(DType dtype, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
                     cublasDiagType_t diagonal, int m, int n, const void* alpha, int lda) {
  if (std::memcmp(alpha, runtime::one(dtype), byte_size(dtype)) != 0) fault("the emulator's trsm takes an alpha of 1");
  const int64_t flags = to_flags(fill) | to_flags(op) | (side == CUBLAS_SIDE_RIGHT ? INGOT_ON_THE_RIGHT : 0) |
                        (diagonal == CUBLAS_DIAG_UNIT ? INGOT_UNIT_DIAGONAL : 0);
  const Lapack p = describe(Routine::Trsm, dtype, flags, m, n);
  require_dense(lda, p.order());
  return p;
}

void solve_with(Window& window, Lapack p, const void* factors) {
  p.factors = matrix(window, "the factors", p, factors, int64_t{p.order()} * p.order(), Access::Read);
  solve(p);
}

cublasStatus_t trsm(cublasHandle_t handle, const Lapack& shape, const void* a, void* b, int ldb) {
  require_dense(ldb, shape.m);
  return submit(handle, "trsm", [=](Window& window) {
    Lapack p = shape;
    p.a = matrix(window, "B", p, b, int64_t{p.m} * p.n, Access::Write);
    solve_with(window, p, a);
  });
}

cublasStatus_t trsm_batched(cublasHandle_t handle, const Lapack& shape, const void* a, const void* b, int ldb,
                            int batch) {
  return for_each_member(handle, "trsmBatched", shape, b, ldb, batch,
                         [=](Window& window, const Lapack& p, int i) { solve_with(window, p, look_up(window, a, i)); });
}

cublasStatus_t getrf_batched(cublasHandle_t handle, DType dtype, int n, const void* a, int lda, int* pivots, int* info,
                             int batch) {
  return for_each_member(handle, "getrfBatched", describe(Routine::Getrf, dtype, 0, n, n), a, lda, batch,
                         [=](Window& window, Lapack p, int i) {
                           p.pivots =
                               open(window, "the pivots", pivots + int64_t{i} * n, n, sizeof(int), Access::Write);
                           open(window, "info", info + i, 1, sizeof(int), Access::Write);
                           info[i] = solve(p);
                           // cuBLAS leaves no valid factors after a zero pivot.
                           if (info[i] != 0) std::memset(p.a, 0xff, p.a.bytes);
                         });
}

cublasStatus_t getrs_batched(cublasHandle_t handle, DType dtype, cublasOperation_t op, int n, int sides, const void* a,
                             int lda, const int* pivots, const void* b, int ldb, int* host_info, int batch) {
  require_dense(lda, n);
  *host_info = 0;
  return for_each_member(handle, "getrsBatched", describe(Routine::Getrs, dtype, to_flags(op), n, sides), b, ldb, batch,
                         [=](Window& window, Lapack p, int i) {
                           p.pivots = open(window, "the pivots", pivots + int64_t{i} * n, n, sizeof(int), Access::Read);
                           solve_with(window, p, look_up(window, a, i));
                         });
}

cublasStatus_t geqrf_batched(cublasHandle_t handle, DType dtype, int m, int n, const void* a, int lda, const void* tau,
                             int* host_info, int batch) {
  *host_info = 0;
  return for_each_member(handle, "geqrfBatched", describe(Routine::Geqrf, dtype, 0, m, n), a, lda, batch,
                         [=](Window& window, Lapack p, int i) {
                           p.tau = matrix(window, "tau", p, look_up(window, tau, i), p.k(), Access::Write);
                           solve(p);
                         });
}

}  // namespace
}  // namespace ingot::emulator

using namespace ingot::emulator;

#define INGOT_DEFINE(X, T)                                                                                             \
  cublasStatus_t cublas##X##trsm_v2(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,               \
                                    cublasOperation_t op, cublasDiagType_t diagonal, int m, int n, const T* alpha,     \
                                    const T* a, int lda, T* b, int ldb) {                                              \
    return trsm(handle, describe_trsm(dtype_of<T>, side, fill, op, diagonal, m, n, alpha, lda), a, b, ldb);            \
  }                                                                                                                    \
  cublasStatus_t cublas##X##trsmBatched(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,           \
                                        cublasOperation_t op, cublasDiagType_t diagonal, int m, int n, const T* alpha, \
                                        const T* const a[], int lda, T* const b[], int ldb, int batch) {               \
    return trsm_batched(handle, describe_trsm(dtype_of<T>, side, fill, op, diagonal, m, n, alpha, lda), a, b, ldb,     \
                        batch);                                                                                        \
  }                                                                                                                    \
  cublasStatus_t cublas##X##getrfBatched(cublasHandle_t handle, int n, T* const a[], int lda, int* pivots, int* info,  \
                                         int batch) {                                                                  \
    return getrf_batched(handle, dtype_of<T>, n, a, lda, pivots, info, batch);                                         \
  }                                                                                                                    \
  cublasStatus_t cublas##X##getrsBatched(cublasHandle_t handle, cublasOperation_t op, int n, int sides,                \
                                         const T* const a[], int lda, const int* pivots, T* const b[], int ldb,        \
                                         int* info, int batch) {                                                       \
    return getrs_batched(handle, dtype_of<T>, op, n, sides, a, lda, pivots, b, ldb, info, batch);                      \
  }                                                                                                                    \
  cublasStatus_t cublas##X##geqrfBatched(cublasHandle_t handle, int m, int n, T* const a[], int lda, T* const tau[],   \
                                         int* info, int batch) {                                                       \
    return geqrf_batched(handle, dtype_of<T>, m, n, a, lda, tau, info, batch);                                         \
  }

INGOT_DEFINE(S, float)
INGOT_DEFINE(D, double)
INGOT_DEFINE(C, cuComplex)
INGOT_DEFINE(Z, cuDoubleComplex)
