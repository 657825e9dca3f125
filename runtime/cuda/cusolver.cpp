#include "runtime/cuda/cusolver.h"

#include <cusolverDn.h>

#include <mutex>

#include "runtime/cuda/conventions.h"

namespace ingot::runtime {
namespace {

constexpr size_t max_batch_workspace_bytes = size_t{512} << 20;

struct Functions {
  DynamicLibrary library{
      {.soname = "libcusolver.so.12",
       .advice = "install CUDA 13's cuSOLVER, and set CUDA_HOME or LD_LIBRARY_PATH to find it",
       .folders = cuda_toolkit_folders(),
       .companions = {"libnvJitLink.so.13", "libcublasLt.so.13", "libcublas.so.13", "libcusparse.so.12"}}};
  INGOT_BIND(cusolverGetProperty);
  INGOT_BIND(cusolverDnCreate);
  INGOT_BIND(cusolverDnDestroy);
  INGOT_BIND(cusolverDnSetStream);
  INGOT_BIND(cusolverDnCreateParams);
  INGOT_BIND(cusolverDnDestroyParams);
  INGOT_BIND(cusolverDnCreateGesvdjInfo);
  INGOT_BIND(cusolverDnDestroyGesvdjInfo);
  INGOT_BIND(cusolverDnXgetrf_bufferSize);
  INGOT_BIND(cusolverDnXgetrf);
  INGOT_BIND(cusolverDnXgetrs);
  INGOT_BIND(cusolverDnXpotrf_bufferSize);
  INGOT_BIND(cusolverDnXpotrf);
  INGOT_BIND(cusolverDnXgeqrf_bufferSize);
  INGOT_BIND(cusolverDnXgeqrf);
  INGOT_BIND(cusolverDnXsyevd_bufferSize);
  INGOT_BIND(cusolverDnXsyevd);
  INGOT_BIND(cusolverDnXsyevBatched_bufferSize);
  INGOT_BIND(cusolverDnXsyevBatched);
  INGOT_BIND(cusolverDnXgesvd_bufferSize);
  INGOT_BIND(cusolverDnXgesvd);
  INGOT_BIND_TYPED(potrf_batched, cusolverDn, potrfBatched, potrfBatched);
  INGOT_BIND_TYPED(measure_ungqr, cusolverDn, orgqr_bufferSize, ungqr_bufferSize);
  INGOT_BIND_TYPED(ungqr, cusolverDn, orgqr, ungqr);
  INGOT_BIND_TYPED(measure_gesvd_batched, cusolverDn, gesvdjBatched_bufferSize, gesvdjBatched_bufferSize);
  INGOT_BIND_TYPED(gesvd_batched, cusolverDn, gesvdjBatched, gesvdjBatched);
};

const Functions& cusolver() {
  static const Functions loaded;
  return loaded;
}

void check(cusolverStatus_t status, std::string_view action) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    throw Failure(status == CUSOLVER_STATUS_ALLOC_FAILED ? INGOT_OUT_OF_MEMORY : INGOT_DEVICE_ERROR,
                  "cuSOLVER could not ", action, ": its status is ", static_cast<int>(status));
}

template <class T>
std::shared_ptr<T> create(PrimaryContext& context, cusolverStatus_t (*make)(T**), cusolverStatus_t (*destroy)(T*)) {
  T* handle = nullptr;
  check(make(&handle), "start");
  return context.own(handle, [destroy](T* unused) {
    const std::lock_guard lock(capture_mutex());
    destroy(unused);
  });
}

cusolverEigMode_t job(const Lapack& p) {
  return p.has(INGOT_VECTORS) ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

// For a routine whose `info` tells of bad arguments, as its status does, or of a zero pivot. It must be on the device.
Array unread_info(Pass& pass) { return pass.take(1, sizeof(int)); }

}  // namespace

Cusolver::Cusolver(PrimaryContext& context)
    : handle_(create(context, cusolver().cusolverDnCreate, cusolver().cusolverDnDestroy)),
      options_(create(context, cusolver().cusolverDnCreateParams, cusolver().cusolverDnDestroyParams)),
      jacobi_options_(create(context, cusolver().cusolverDnCreateGesvdjInfo, cusolver().cusolverDnDestroyGesvdjInfo)) {}

cusolverDnHandle_t Cusolver::on(CUstream stream) {
  if (stream_ != stream) {
    stream_.reset();
    check(cusolver().cusolverDnSetStream(handle_.get(), stream), "take the stream");
    stream_ = stream;
  }
  return handle_.get();
}

void Cusolver::call(Pass& pass, const char* action, auto measure, auto routine, Array info, const auto&... arguments) {
  size_t bytes = 0, host_bytes = 0;
  check(measure(handle_.get(), options_.get(), arguments..., &bytes, &host_bytes), action);
  const Array work = pass.take(1, bytes), host_work = pass.take_on_host(host_bytes);
  if (pass.is_rehearsal()) return;
  check(routine(on(pass.stream()), options_.get(), arguments..., work, bytes, host_work, host_bytes, info), action);
}

void Cusolver::getrf(Pass& pass, const Lapack& p) {
  const cudaDataType type = to_cuda(p.dtype);
  const auto routine = [&](cusolverDnHandle_t handle, cusolverDnParams_t options, int64_t m, int64_t n,
                           cudaDataType a_type, Array a, int64_t lda, const auto&... rest) {
    return cusolver().cusolverDnXgetrf(handle, options, m, n, a_type, a, lda, p.pivots, rest...);
  };
  call(pass, "compute LU factors", cusolver().cusolverDnXgetrf_bufferSize, routine, unread_info(pass), p.m, p.n, type,
       p.a, p.m, type);
}

void Cusolver::getrs(Pass& pass, const Lapack& p) {
  const cudaDataType type = to_cuda(p.dtype);
  const Array info = unread_info(pass);
  if (pass.is_rehearsal()) return;
  check(cusolver().cusolverDnXgetrs(on(pass.stream()), options_.get(), to_cuda(p.transform()), p.m, p.n, type,
                                    p.factors, p.m, p.pivots, type, p.a, p.m, info),
        "solve with LU factors");
}

void Cusolver::potrf(Pass& pass, const Lapack& p) {
  const cudaDataType type = to_cuda(p.dtype);
  call(pass, "compute a Cholesky factor", cusolver().cusolverDnXpotrf_bufferSize, cusolver().cusolverDnXpotrf, p.info,
       fill_mode(p), p.n, type, p.a, p.m, type);
}

void Cusolver::potrf_batched(Pass& pass, const Lapack& p, Array a) {
  if (pass.is_rehearsal()) return;
  check(cusolver().potrf_batched(p.dtype, on(pass.stream()), fill_mode(p), p.n, a, p.m, p.info, p.batch),
        "compute Cholesky factors");
}

void Cusolver::geqrf(Pass& pass, const Lapack& p) {
  const cudaDataType type = to_cuda(p.dtype);
  call(pass, "compute QR factors", cusolver().cusolverDnXgeqrf_bufferSize, cusolver().cusolverDnXgeqrf,
       unread_info(pass), p.m, p.n, type, p.a, p.m, type, p.tau, type);
}

void Cusolver::ungqr(Pass& pass, const Lapack& p) {
  constexpr const char* action = "form Q";
  int count = 0;
  check(cusolver().measure_ungqr(p.dtype, handle_.get(), p.m, p.n, p.reflectors, p.a, p.m, p.tau, &count), action);
  const Array info = unread_info(pass), work = pass.take(to_int(count), byte_size(p.dtype));
  if (pass.is_rehearsal()) return;
  check(cusolver().ungqr(p.dtype, on(pass.stream()), p.m, p.n, p.reflectors, p.a, p.m, p.tau, work, count, info),
        action);
}

void Cusolver::heev(Pass& pass, const Lapack& p) {
  const cudaDataType type = to_cuda(p.dtype);
  call(pass, "compute eigenvalues", cusolver().cusolverDnXsyevd_bufferSize, cusolver().cusolverDnXsyevd, p.info, job(p),
       CUBLAS_FILL_MODE_UPPER, p.n, type, p.a, p.m, to_cuda(real_type(p.dtype)), p.values, type);
}

// Its workspace can be far larger than the matrices, so the batch goes in parts that keep that within bounds.
void Cusolver::heev_batched(Pass& pass, const Lapack& p) {
  constexpr const char* action = "compute eigenvalues";
  const cudaDataType type = to_cuda(p.dtype), real = to_cuda(real_type(p.dtype));
  size_t bytes = 0, host_bytes = 0;
  const auto measure = [&](int64_t count) {
    check(
        cusolver().cusolverDnXsyevBatched_bufferSize(handle_.get(), options_.get(), job(p), CUBLAS_FILL_MODE_UPPER, p.n,
                                                     type, p.a, p.m, real, p.values, type, &bytes, &host_bytes, count),
        action);
    return bytes;
  };
  int64_t count = p.batch;
  while (count > 1 && measure(count) > max_batch_workspace_bytes) count = (count + 1) / 2;
  const Array work = pass.take(1, std::max(measure(count), measure((p.batch - 1) % count + 1)));

  for (int64_t first = 0; first < p.batch; first += count) {
    const Lapack part = p.slice(first, count);
    measure(part.batch);
    const Array host_work = pass.take_on_host(host_bytes);
    if (pass.is_rehearsal()) continue;
    check(cusolver().cusolverDnXsyevBatched(on(pass.stream()), options_.get(), job(p), CUBLAS_FILL_MODE_UPPER, p.n,
                                            type, part.a, p.m, real, part.values, type, work, bytes, host_work,
                                            host_bytes, part.info, part.batch),
          action);
  }
}

void Cusolver::gesvd(Pass& pass, const Lapack& p) {
  const cudaDataType type = to_cuda(p.dtype);
  const signed char vectors = !p.has(INGOT_VECTORS) ? 'N' : p.has(INGOT_FULL_MATRICES) ? 'A' : 'S';
  call(pass, "compute singular values", cusolver().cusolverDnXgesvd_bufferSize, cusolver().cusolverDnXgesvd, p.info,
       vectors, vectors, p.m, p.n, type, p.a, p.m, to_cuda(real_type(p.dtype)), p.values, type, p.u, p.m, type, p.vh,
       p.n, type);
}

void Cusolver::gesvd_batched(Pass& pass, const Lapack& p, Array u, Array v) {
  constexpr const char* action = "compute singular values";
  int count = 0;
  check(cusolver().measure_gesvd_batched(p.dtype, handle_.get(), job(p), p.m, p.n, p.a, p.m, p.values, u, p.m, v, p.n,
                                         &count, jacobi_options_.get(), p.batch),
        action);
  const Array work = pass.take(to_int(count), byte_size(p.dtype));
  if (pass.is_rehearsal()) return;
  check(cusolver().gesvd_batched(p.dtype, on(pass.stream()), job(p), p.m, p.n, p.a, p.m, p.values, u, p.m, v, p.n, work,
                                 count, p.info, jacobi_options_.get(), p.batch),
        action);
}

LibraryDescription describe_cusolver() {
  return {read_version(cusolver().cusolverGetProperty), cusolver().library.path()};
}

}  // namespace ingot::runtime
