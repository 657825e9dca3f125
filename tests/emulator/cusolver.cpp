// Stands in for libcusolver.so.12, with its limits and the worst of its habits.
#include <cusolverDn.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/emulator/api.h"
#include "tests/emulator/fault.h"
#include "tests/emulator/solver.h"
#include "tests/emulator/stream.h"

struct cusolverDnContext : ingot::emulator::Counted {
  CUstream stream = nullptr;
};
struct cusolverDnParams : ingot::emulator::Counted {};
struct gesvdjInfo : ingot::emulator::Counted {};

namespace ingot::emulator {
namespace {

constexpr int max_jacobi_order = 32, max_eigen_batch = 32'000;
constexpr size_t host_workspace_bytes = 24;

enum class Pace { Queued, Waits };

DType to_dtype(cudaDataType type, cudaDataType same) {
  if (type != same) fault("a cuSOLVER routine was given mixed types");
  return type == CUDA_R_32F   ? DType::F32
         : type == CUDA_R_64F ? DType::F64
         : type == CUDA_C_32F ? DType::C64
                              : DType::C128;
}

// They grow with the problem.
std::pair<size_t, size_t> workspace_bytes(int64_t m, int64_t n) { return {m * n, host_workspace_bytes + n}; }

cusolverStatus_t measured() {
  return is_refused("bufferSize") ? CUSOLVER_STATUS_ALLOC_FAILED : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t measure(int64_t m, int64_t n, size_t* bytes, size_t* host_bytes) {
  std::tie(*bytes, *host_bytes) = workspace_bytes(m, n);
  return measured();
}

struct Workspace {
  void* data = nullptr;
  size_t bytes = 0;
};

// Gives the device's part, having checked both.
Workspace accept(int64_t m, int64_t n, void* data, size_t bytes, void* host, size_t host_bytes) {
  const auto [needed, needed_on_host] = workspace_bytes(m, n);
  if (bytes < needed || host_bytes < needed_on_host || !host)
    fault("a cuSOLVER routine was given too little workspace");
  std::memset(host, poison, host_bytes);
  return {data, bytes};
}

// `routine` takes a member's index, and returns its info. One that waits cannot be captured.
cusolverStatus_t submit(cusolverDnHandle_t handle, const char* name, Pace pace, Workspace work, int* info,
                        int64_t batch, const std::function<int(Window&, int64_t)>& routine) {
  const std::lock_guard lock(device_mutex());
  if (!handle || !has_current_context()) return CUSOLVER_STATUS_NOT_INITIALIZED;
  if (is_refused(name)) return CUSOLVER_STATUS_ALLOC_FAILED;
  if (pace == Pace::Waits && api::cuStreamSynchronize(handle->stream) != CUDA_SUCCESS)
    return CUSOLVER_STATUS_EXECUTION_FAILED;
  const auto run = [=] {
    const Activity activity("cuSOLVER", name);
    Window window;
    if (work.bytes > 0) {
      window.open("the workspace", work.data, work.bytes, Access::Write);
      std::memset(work.data, poison, work.bytes);
    }
    open(window, "info", info, batch, sizeof(int), Access::Write);
    for (int64_t i = 0; i < batch; ++i) info[i] = routine(window, i);
  };
  return emulator::submit(handle->stream, {"kernel", run}) == CUDA_SUCCESS ? CUSOLVER_STATUS_SUCCESS
                                                                           : CUSOLVER_STATUS_EXECUTION_FAILED;
}

// The one at this index, among arrays of `count` elements.
Array member(Window& window, const char* name, const void* first, int64_t index, int64_t count, DType dtype,
             Access access = Access::Write) {
  const int64_t element_bytes = byte_size(dtype);
  return open(window, name, static_cast<const char*>(first) + index * count * element_bytes, count, element_bytes,
              access);
}

Lapack with_matrix(Window& window, Lapack p, const void* a, int64_t lda, int64_t index = 0) {
  require_dense(lda, p.m);
  p.a = member(window, "A", a, index, int64_t{p.m} * p.n, p.dtype);
  return p;
}

// It takes NaN for positive, and may use the other triangle as it likes.
int potrf(const Lapack& p) {
  const int info = solve(p);
  const int64_t bytes = byte_size(p.dtype);
  const auto at = [&](int64_t row, int64_t column) { return Array{p.a.address + (column * p.m + row) * bytes}; };
  for (int j = 0; j < p.n; ++j)
    for (int i = 0; i < j; ++i) std::memset(p.has(INGOT_UPPER) ? at(j, i) : at(i, j), poison, bytes);
  if (info == 0) return 0;
  const Array pivot = at(info - 1, info - 1);
  return std::isnan(real_type(p.dtype) == DType::F32 ? *static_cast<float*>(pivot) : *static_cast<double*>(pivot))
             ? 0
             : info;
}

int iterate(Window& window, Lapack p, const void* values, int64_t index) {
  p.values = member(window, "the values", values, index, p.n, real_type(p.dtype));
  if (solve(p) != 0) fault("a matrix is not finite, over which cuSOLVER may fail the whole call");
  if (p.routine == Routine::Gesvd || !p.has(INGOT_VECTORS)) std::memset(p.a, poison, p.a.bytes);
  return 0;
}

Lapack describe_heev(cusolverEigMode_t job, cublasFillMode_t fill, int64_t n, DType dtype, cudaDataType value_type) {
  if (to_dtype(value_type, value_type) != real_type(dtype)) fault("eigenvalues must have the real type");
  return describe(Routine::Heev, dtype, (job == CUSOLVER_EIG_MODE_VECTOR ? INGOT_VECTORS : 0) | to_flags(fill), n, n);
}

cusolverStatus_t potrf_batched(cusolverDnHandle_t handle, DType dtype, cublasFillMode_t fill, int n, const void* table,
                               int lda, int* info, int batch) {
  const Lapack p = describe(Routine::Potrf, dtype, to_flags(fill), n, n);
  return submit(handle, "potrfBatched", Pace::Queued, {}, info, batch, [=](Window& window, int64_t i) {
    return potrf(with_matrix(window, p, look_up(window, table, i), lda));
  });
}

cusolverStatus_t ungqr(cusolverDnHandle_t handle, DType dtype, int m, int n, int k, void* a, int lda, const void* tau,
                       void* work, int count, int* info) {
  if (count < m * n || m < n || n < k) return CUSOLVER_STATUS_INVALID_VALUE;
  return submit(handle, "ungqr", Pace::Waits, {work, static_cast<size_t>(count * byte_size(dtype))}, info, 1,
                [=](Window& window, int64_t) {
                  Lapack p = with_matrix(window, describe(Routine::Ungqr, dtype, 0, m, n, k), a, lda);
                  p.tau = member(window, "tau", tau, 0, k, dtype, Access::Read);
                  return solve(p);
                });
}

template <class T>
void make_adjoint(T* matrix, int n) {
  for (int j = 0; j < n; ++j)
    for (int i = 0; i < j; ++i) std::swap(matrix[j * n + i], matrix[i * n + j]);
  if constexpr (std::is_class_v<T>)
    for (int i = 0; i < n * n; ++i) matrix[i].y = -matrix[i].y;
}

// It writes all of U and V, wanted or not.
template <class T>
cusolverStatus_t gesvdj_batched(cusolverDnHandle_t handle, int m, int n, T* a, int lda, void* values, T* u, int ldu,
                                T* v, int ldv, T* work, int count, int* info, int batch) {
  if (m > max_jacobi_order || n > m || count < batch) return CUSOLVER_STATUS_INVALID_VALUE;
  require_dense(ldu, m);
  require_dense(ldv, n);
  const Lapack shape = describe(Routine::Gesvd, dtype_of<T>, INGOT_VECTORS | INGOT_FULL_MATRICES, m, n);
  return submit(handle, "gesvdjBatched", Pace::Waits, {work, count * sizeof(T)}, info, batch,
                [=](Window& window, int64_t i) {
                  Lapack p = with_matrix(window, shape, a, lda, i);
                  p.u = member(window, "U", u, i, m * m, p.dtype);
                  p.vh = member(window, "V", v, i, n * n, p.dtype);
                  const int status = iterate(window, p, values, i);
                  make_adjoint<T>(p.vh, n);
                  return status;
                });
}

template <class T>
cusolverStatus_t create(const char* function, T** result) {
  if (is_refused(function)) return CUSOLVER_STATUS_ALLOC_FAILED;
  *result = new T;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t destroy(auto* handle) {
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}

}  // namespace
}  // namespace ingot::emulator

using namespace ingot::emulator;

cusolverStatus_t cusolverGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? CUSOLVER_VER_MAJOR : type == MINOR_VERSION ? CUSOLVER_VER_MINOR : CUSOLVER_VER_PATCH;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  const std::lock_guard lock(device_mutex());
  if (!has_current_context() || is_thread_capturing()) return CUSOLVER_STATUS_NOT_INITIALIZED;
  return create(__func__, handle);
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  const std::lock_guard lock(device_mutex());
  if (synchronize_device() != CUDA_SUCCESS) fault("a cuSOLVER handle was destroyed during a capture");
  if (!has_current_context()) fault("a cuSOLVER handle was destroyed outside its context");
  return destroy(handle);
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  if (is_refused(__func__)) return CUSOLVER_STATUS_ALLOC_FAILED;
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* options) { return create(__func__, options); }
cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t options) { return destroy(options); }
cusolverStatus_t cusolverDnCreateGesvdjInfo(gesvdjInfo_t* options) { return create(__func__, options); }
cusolverStatus_t cusolverDnDestroyGesvdjInfo(gesvdjInfo_t options) { return destroy(options); }

cusolverStatus_t cusolverDnXgetrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t m, int64_t n, cudaDataType,
                                             const void*, int64_t, cudaDataType, size_t* bytes, size_t* host_bytes) {
  return measure(m, n, bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgetrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t m, int64_t n,
                                  cudaDataType type, void* a, int64_t lda, int64_t* pivots, cudaDataType compute,
                                  void* work, size_t bytes, void* host, size_t host_bytes, int* info) {
  return submit(handle, "Xgetrf", Pace::Queued, accept(m, n, work, bytes, host, host_bytes), info, 1,
                [=](Window& window, int64_t) {
                  Lapack p = with_matrix(window, describe(Routine::Getrf, to_dtype(type, compute), 0, m, n), a, lda);
                  open(window, "the pivots", pivots, p.k(), sizeof(int64_t), Access::Write);
                  std::vector<int> narrow(p.k());
                  p.pivots = {ingot::runtime::to_address(narrow.data())};
                  const int status = solve(p);
                  std::ranges::copy(narrow, pivots);
                  return status;
                });
}

cusolverStatus_t cusolverDnXgetrs(cusolverDnHandle_t handle, cusolverDnParams_t, cublasOperation_t op, int64_t n,
                                  int64_t sides, cudaDataType type, const void* a, int64_t lda, const int64_t* pivots,
                                  cudaDataType b_type, void* b, int64_t ldb, int* info) {
  require_dense(lda, n);
  return submit(handle, "Xgetrs", Pace::Queued, {}, info, 1, [=](Window& window, int64_t) {
    Lapack p = with_matrix(window, describe(Routine::Getrs, to_dtype(type, b_type), to_flags(op), n, sides), b, ldb);
    p.factors = member(window, "the factors", a, 0, n * n, p.dtype, Access::Read);
    open(window, "the pivots", pivots, n, sizeof(int64_t), Access::Read);
    std::vector<int> narrow(pivots, pivots + n);
    p.pivots = {ingot::runtime::to_address(narrow.data())};
    return solve(p);
  });
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cublasFillMode_t, int64_t n,
                                             cudaDataType, const void*, int64_t, cudaDataType, size_t* bytes,
                                             size_t* host_bytes) {
  return measure(n, n, bytes, host_bytes);
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t, cublasFillMode_t fill, int64_t n,
                                  cudaDataType type, void* a, int64_t lda, cudaDataType compute, void* work,
                                  size_t bytes, void* host, size_t host_bytes, int* info) {
  const Lapack p = describe(Routine::Potrf, to_dtype(type, compute), to_flags(fill), n, n);
  return submit(handle, "Xpotrf", Pace::Queued, accept(n, n, work, bytes, host, host_bytes), info, 1,
                [=](Window& window, int64_t) { return potrf(with_matrix(window, p, a, lda)); });
}

cusolverStatus_t cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t m, int64_t n, cudaDataType,
                                             const void*, int64_t, cudaDataType, const void*, cudaDataType,
                                             size_t* bytes, size_t* host_bytes) {
  return measure(m, n, bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t m, int64_t n,
                                  cudaDataType type, void* a, int64_t lda, cudaDataType tau_type, void* tau,
                                  cudaDataType compute, void* work, size_t bytes, void* host, size_t host_bytes,
                                  int* info) {
  return submit(handle, "Xgeqrf", Pace::Queued, accept(m, n, work, bytes, host, host_bytes), info, 1,
                [=](Window& window, int64_t) {
                  Lapack p = with_matrix(window, describe(Routine::Geqrf, to_dtype(type, compute), 0, m, n), a, lda);
                  p.tau = member(window, "tau", tau, 0, p.k(), to_dtype(tau_type, type));
                  return solve(p);
                });
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                             cublasFillMode_t, int64_t n, cudaDataType, const void*, int64_t,
                                             cudaDataType, const void*, cudaDataType, size_t* bytes,
                                             size_t* host_bytes) {
  return measure(n, n, bytes, host_bytes);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t, cusolverEigMode_t job,
                                  cublasFillMode_t fill, int64_t n, cudaDataType type, void* a, int64_t lda,
                                  cudaDataType value_type, void* values, cudaDataType compute, void* work, size_t bytes,
                                  void* host, size_t host_bytes, int* info) {
  const Lapack p = describe_heev(job, fill, n, to_dtype(type, compute), value_type);
  return submit(handle, "Xsyevd", Pace::Waits, accept(n, n, work, bytes, host, host_bytes), info, 1,
                [=](Window& window, int64_t) { return iterate(window, with_matrix(window, p, a, lda), values, 0); });
}

// A long batch asks for far more than its matrices take.
cusolverStatus_t cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                                   cublasFillMode_t, int64_t n, cudaDataType, const void*, int64_t,
                                                   cudaDataType, const void*, cudaDataType, size_t* bytes,
                                                   size_t* host_bytes, int64_t batch) {
  if (batch > max_eigen_batch) return CUSOLVER_STATUS_INVALID_VALUE;
  return measure(batch > 5000 ? device_memory_bytes : batch * n, n, bytes, host_bytes);
}

cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t, cusolverEigMode_t job,
                                        cublasFillMode_t fill, int64_t n, cudaDataType type, void* a, int64_t lda,
                                        cudaDataType value_type, void* values, cudaDataType compute, void* work,
                                        size_t bytes, void* host, size_t host_bytes, int* info, int64_t batch) {
  const Lapack p = describe_heev(job, fill, n, to_dtype(type, compute), value_type);
  if (type == CUDA_C_32F && fill == CUBLAS_FILL_MODE_LOWER)
    fault("XsyevBatched has been wrong for lower triangles of c64");
  return submit(handle, "XsyevBatched", n <= max_jacobi_order ? Pace::Queued : Pace::Waits,
                accept(batch * n, n, work, bytes, host, host_bytes), info, batch, [=](Window& window, int64_t i) {
                  return iterate(window, with_matrix(window, p, a, lda, i), values, i);
                });
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, signed char, signed char,
                                             int64_t m, int64_t n, cudaDataType, const void*, int64_t, cudaDataType,
                                             const void*, cudaDataType, const void*, int64_t, cudaDataType, const void*,
                                             int64_t, cudaDataType, size_t* bytes, size_t* host_bytes) {
  return measure(m, n, bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t, signed char u_job, signed char vh_job,
                                  int64_t m, int64_t n, cudaDataType type, void* a, int64_t lda,
                                  cudaDataType value_type, void* values, cudaDataType u_type, void* u, int64_t ldu,
                                  cudaDataType vh_type, void* vh, int64_t ldvh, cudaDataType compute, void* work,
                                  size_t bytes, void* host, size_t host_bytes, int* info) {
  const int64_t flags = u_job == 'N' ? 0 : u_job == 'S' ? INGOT_VECTORS : INGOT_VECTORS | INGOT_FULL_MATRICES;
  const Lapack shape = describe(Routine::Gesvd, to_dtype(type, compute), flags, m, n);
  if (m < n || u_job != vh_job || to_dtype(value_type, value_type) != real_type(shape.dtype))
    return CUSOLVER_STATUS_INVALID_VALUE;
  require_dense(ldu, m);
  require_dense(ldvh, n);
  return submit(handle, "Xgesvd", Pace::Waits, accept(m, n, work, bytes, host, host_bytes), info, 1,
                [=](Window& window, int64_t) {
                  Lapack p = with_matrix(window, shape, a, lda);
                  if (p.has(INGOT_VECTORS)) {
                    p.u = member(window, "U", u, 0, m * p.u_columns(), to_dtype(u_type, type));
                    p.vh = member(window, "VT", vh, 0, n * n, to_dtype(vh_type, type));
                  }
                  return iterate(window, p, values, 0);
                });
}

#define INGOT_DEFINE(X, T, Real, forming)                                                                              \
  cusolverStatus_t cusolverDn##X##potrfBatched(cusolverDnHandle_t handle, cublasFillMode_t fill, int n, T* a[],        \
                                               int lda, int* info, int batch) {                                        \
    return potrf_batched(handle, dtype_of<T>, fill, n, a, lda, info, batch);                                           \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##X##forming##_bufferSize(cusolverDnHandle_t, int m, int n, int, const T*, int, const T*, \
                                                       int* count) {                                                   \
    *count = m * n;                                                                                                    \
    return measured();                                                                                                 \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##X##forming(cusolverDnHandle_t handle, int m, int n, int k, T* a, int lda, const T* tau, \
                                          T* work, int count, int* info) {                                             \
    return ungqr(handle, dtype_of<T>, m, n, k, a, lda, tau, work, count, info);                                        \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##X##gesvdjBatched_bufferSize(cusolverDnHandle_t, cusolverEigMode_t, int, int, const T*,  \
                                                           int, const Real*, const T*, int, const T*, int, int* count, \
                                                           gesvdjInfo_t, int batch) {                                  \
    *count = batch;                                                                                                    \
    return measured();                                                                                                 \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##X##gesvdjBatched(cusolverDnHandle_t handle, cusolverEigMode_t, int m, int n, T* a,      \
                                                int lda, Real* values, T* u, int ldu, T* v, int ldv, T* work,          \
                                                int count, int* info, gesvdjInfo_t, int batch) {                       \
    return gesvdj_batched(handle, m, n, a, lda, values, u, ldu, v, ldv, work, count, info, batch);                     \
  }

INGOT_DEFINE(S, float, float, orgqr)
INGOT_DEFINE(D, double, double, orgqr)
INGOT_DEFINE(C, cuComplex, float, ungqr)
INGOT_DEFINE(Z, cuDoubleComplex, double, ungqr)
