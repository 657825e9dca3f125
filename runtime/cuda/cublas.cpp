#include "runtime/cuda/cublas.h"

#include <algorithm>
#include <mutex>

#include "runtime/cuda/conventions.h"

namespace ingot::runtime {
namespace {

constexpr int64_t warm_up_size = 8, warm_up_matrix_bytes = warm_up_size * warm_up_size * 16;

struct Functions {
  DynamicLibrary library{{.soname = "libcublas.so.13",
                          .advice = "install CUDA 13's cuBLAS, and set CUDA_HOME or LD_LIBRARY_PATH to find it",
                          .folders = cuda_toolkit_folders(),
                          .companions = {"libcublasLt.so.13"}}};
  INGOT_BIND(cublasGetProperty);
  INGOT_BIND(cublasGetStatusString);
  INGOT_BIND(cublasCreate_v2);
  INGOT_BIND(cublasDestroy_v2);
  INGOT_BIND(cublasSetStream_v2);
  INGOT_BIND(cublasSetWorkspace_v2);
  INGOT_BIND(cublasSetMathMode);
  INGOT_BIND(cublasSgemm_v2_64);
  INGOT_BIND(cublasGemmEx_64);
  INGOT_BIND(cublasGemmStridedBatchedEx_64);
  INGOT_BIND_TYPED(trsm, cublas, trsm_v2, trsm_v2);
  INGOT_BIND_TYPED(trsm_batched, cublas, trsmBatched, trsmBatched);
  INGOT_BIND_TYPED(getrf_batched, cublas, getrfBatched, getrfBatched);
  INGOT_BIND_TYPED(getrs_batched, cublas, getrsBatched, getrsBatched);
  INGOT_BIND_TYPED(geqrf_batched, cublas, geqrfBatched, geqrfBatched);
};

const Functions& cublas() {
  static const Functions loaded;
  return loaded;
}

void check(cublasStatus_t status, std::string_view action) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw Failure(status == CUBLAS_STATUS_ALLOC_FAILED ? INGOT_OUT_OF_MEMORY : INGOT_DEVICE_ERROR, "cuBLAS could not ",
                  action, ": ", cublas().cublasGetStatusString(status));
}

cublasComputeType_t compute_type(const Gemm& gemm) {
  const DType real = real_type(gemm.dtype);
  if (real == DType::F64) return CUBLAS_COMPUTE_64F;
  return real == DType::F32 && gemm.allow_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

cublasSideMode_t side(const Lapack& p) { return p.has(INGOT_ON_THE_RIGHT) ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT; }
cublasDiagType_t diagonal(const Lapack& p) {
  return p.has(INGOT_UNIT_DIAGONAL) ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
}

// cuBLAS is column-major, so it sees every matrix transposed, and is asked for right @ left.
cublasStatus_t multiply(cublasHandle_t handle, const Gemm& g) {
  const Matrices &a = g.right, &b = g.left, &c = g.product;
  const cublasOperation_t a_op = to_cuda(a.transform), b_op = to_cuda(b.transform);
  void *a_data = to_pointer(a.address), *b_data = to_pointer(b.address), *c_data = to_pointer(c.address);
  const cudaDataType type = to_cuda(g.dtype);
  const cublasComputeType_t compute = compute_type(g);
  alignas(8) const std::array<float, 2> single_scale = g.scale_as<float>();
  const void* scale = compute == CUBLAS_COMPUTE_64F ? static_cast<const void*>(g.scale.data()) : single_scale.data();
  alignas(16) static constexpr float zero[4] = {};  // in any of the types

  if (g.batch > 1)
    return cublas().cublasGemmStridedBatchedEx_64(handle, a_op, b_op, g.n, g.m, g.k, scale, a_data, type, a.row_stride,
                                                  a.batch_stride, b_data, type, b.row_stride, b.batch_stride, zero,
                                                  c_data, type, c.row_stride, c.batch_stride, g.batch, compute,
                                                  CUBLAS_GEMM_DEFAULT);
  // The classic routine, so that the commonest product gets just the kernel that a hand-written call would.
  if (type == CUDA_R_32F && compute == CUBLAS_COMPUTE_32F)
    return cublas().cublasSgemm_v2_64(handle, a_op, b_op, g.n, g.m, g.k, single_scale.data(),
                                      static_cast<float*>(a_data), a.row_stride, static_cast<float*>(b_data),
                                      b.row_stride, zero, static_cast<float*>(c_data), c.row_stride);
  return cublas().cublasGemmEx_64(handle, a_op, b_op, g.n, g.m, g.k, scale, a_data, type, a.row_stride, b_data, type,
                                  b.row_stride, zero, c_data, type, c.row_stride, compute, CUBLAS_GEMM_DEFAULT);
}

}  // namespace

Cublas::Cublas(Device& device, PrimaryContext& context)
    : workspace_bytes_(size_t{context.architecture() >= 90 ? 32u : 4u} << 20) {
  cublas();  // a missing library is the better complaint
  memory_ = device.allocate(workspace_bytes_ + 2 * warm_up_matrix_bytes);
  cublasHandle_t handle = nullptr;
  check(cublas().cublasCreate_v2(&handle), "start");
  handle_ = context.own(handle, [](cublasHandle_t unused) {
    const std::lock_guard lock(capture_mutex());
    cublas().cublasDestroy_v2(unused);
  });
  check(cublas().cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "set its precision");
}

cublasHandle_t Cublas::on(CUstream stream) {
  if (stream_ != stream) {
    stream_.reset();
    // Setting the stream drops the workspace, so it comes first.
    check(cublas().cublasSetStream_v2(handle_.get(), stream), "take the stream");
    check(cublas().cublasSetWorkspace_v2(handle_.get(), memory_.get(), workspace_bytes_), "take its workspace");
    stream_ = stream;
  }
  return handle_.get();
}

void Cublas::gemm(const Gemm& gemm, CUstream stream) {
  for (int64_t first = 0; first < gemm.batch; first += max_grid_batch)
    check(multiply(on(stream), gemm.slice(first, std::min(max_grid_batch, gemm.batch - first))), "multiply matrices");
  has_multiplied_ = true;
}

void Cublas::warm_up(DType dtype, CUstream stream) {
  if (has_multiplied_) return;
  constexpr int64_t n = warm_up_size;
  const Matrices zeros{static_cast<int64_t>(to_address(memory_.get()) + workspace_bytes_), n},
      product{zeros.address + warm_up_matrix_bytes, n};
  runtime::check(driver().cuMemsetD8Async(zeros.address, 0, warm_up_matrix_bytes, stream), "warm cuBLAS up");
  gemm({dtype, 1, n, n, n, zeros, zeros, product, {1, 0}, false}, stream);
}

void Cublas::trsm(Pass& pass, const Lapack& p) {
  if (pass.is_rehearsal()) return;
  check(cublas().trsm(p.dtype, on(pass.stream()), side(p), fill_mode(p), to_cuda(p.transform()), diagonal(p), p.m, p.n,
                      one(p.dtype), p.factors, p.order(), p.a, p.m),
        "solve a triangular system");
}

void Cublas::trsm_batched(Pass& pass, const Lapack& p, Array a, Array triangles) {
  if (pass.is_rehearsal()) return;
  check(cublas().trsm_batched(p.dtype, on(pass.stream()), side(p), fill_mode(p), to_cuda(p.transform()), diagonal(p),
                              p.m, p.n, one(p.dtype), triangles, p.order(), a, p.m, p.batch),
        "solve triangular systems");
}

void Cublas::getrf_batched(Pass& pass, const Lapack& p, Array a, Array zero_pivots) {
  if (pass.is_rehearsal()) return;
  check(cublas().getrf_batched(p.dtype, on(pass.stream()), p.n, a, p.m, p.pivots, zero_pivots, p.batch),
        "compute LU factors");
}

// Here and below, `info` is on the host, and tells no more than the status does.
void Cublas::getrs_batched(Pass& pass, const Lapack& p, Array a, Array factors) {
  if (pass.is_rehearsal()) return;
  int info = 0;
  check(cublas().getrs_batched(p.dtype, on(pass.stream()), to_cuda(p.transform()), p.m, p.n, factors, p.m, p.pivots, a,
                               p.m, &info, p.batch),
        "solve with LU factors");
}

void Cublas::geqrf_batched(Pass& pass, const Lapack& p, Array a, Array tau) {
  if (pass.is_rehearsal()) return;
  int info = 0;
  check(cublas().geqrf_batched(p.dtype, on(pass.stream()), p.m, p.n, a, p.m, tau, &info, p.batch),
        "compute QR factors");
}

LibraryDescription describe_cublas() { return {read_version(cublas().cublasGetProperty), cublas().library.path()}; }

}  // namespace ingot::runtime
