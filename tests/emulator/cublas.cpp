// Stands in for libcublas.so.13: the same checks of its arguments, and OpenBLAS for the arithmetic.
#include "tests/emulator/cublas.h"

#include <cblas.h>

#include <algorithm>
#include <cstring>

#include "tests/emulator/device/half.h"
#include "tests/emulator/driver.h"
#include "tests/emulator/fault.h"
#include "tests/emulator/stream.h"

struct cublasContext {
  CUstream stream = nullptr;
  struct {
    uintptr_t address = 0;
    size_t bytes = 0;
  } workspace;
  ingot::emulator::Counted counted;
};

namespace ingot::emulator {
namespace {

int64_t byte_size(cudaDataType type) {
  switch (type) {
    case CUDA_R_16F:
    case CUDA_R_16BF: return 2;
    case CUDA_R_32F: return 4;
    case CUDA_R_64F:
    case CUDA_C_32F: return 8;
    case CUDA_C_64F: return 16;
    default: return 0;
  }
}

bool can_compute(cudaDataType type, cublasComputeType_t compute) {
  if (type == CUDA_R_64F || type == CUDA_C_64F) return compute == CUBLAS_COMPUTE_64F;
  if (byte_size(type) == 2) return compute == CUBLAS_COMPUTE_32F;
  return byte_size(type) > 0 && (compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_FAST_TF32);
}

// A copy of alpha or beta, as a graph keeps it.
struct Scalar {
  Scalar(const void* given, cudaDataType type) {
    std::memcpy(bytes, given, std::max<int64_t>(byte_size(type), sizeof(float)));
  }

  alignas(16) char bytes[16] = {};
};

// A batch of column-major matrices, whose sizes are those after the operation.
struct Operand {
  const void* data;
  cudaDataType type;
  cublasOperation_t operation;
  int64_t rows, columns, leading, stride;

  int64_t stored_rows() const { return operation == CUBLAS_OP_N ? rows : columns; }
  int64_t stored_columns() const { return operation == CUBLAS_OP_N ? columns : rows; }
  int64_t extent() const { return rows && columns ? (stored_columns() - 1) * leading + stored_rows() : 0; }

  bool is_valid() const {
    return rows >= 0 && columns >= 0 && operation <= CUBLAS_OP_C && leading >= std::max<int64_t>(1, stored_rows());
  }

  CBLAS_TRANSPOSE transpose() const {
    return operation == CUBLAS_OP_N ? CblasNoTrans : operation == CUBLAS_OP_T ? CblasTrans : CblasConjTrans;
  }

  template <class T>
  T* as() const {
    return static_cast<T*>(const_cast<void*>(data));
  }

  Operand matrix(int64_t index) const {
    return {as<char>() + index * stride * byte_size(type), type, operation, rows, columns, leading, 0};
  }

  void open(Window& window, const char* name, int64_t batch, Access access) const {
    const auto address = reinterpret_cast<uintptr_t>(data);
    if (address % byte_size(type) != 0) fault("misaligned access to %s", name);
    if (stride < 0) fault("%s has a negative batch stride, of which cuBLAS promises nothing", name);
    if (!window.open(address, ((batch - 1) * stride + extent()) * byte_size(type), access))
      fault("out-of-bounds access to %s", name);
  }
};

void multiply(const void* alpha, const Operand& a, const Operand& b, const void* beta, const Operand& c);

void multiply_halves(const void* alpha, const Operand& a, const Operand& b, const void* beta, const Operand& c) {
  const auto widen = [](const Operand& half, std::vector<float>& storage) {
    storage.resize(half.extent());
    std::transform(half.as<uint16_t>(), half.as<uint16_t>() + half.extent(), storage.begin(),
                   half.type == CUDA_R_16F ? f16_to_f32 : bf16_to_f32);
    return Operand{storage.data(), CUDA_R_32F, half.operation, half.rows, half.columns, half.leading, 0};
  };
  std::vector<float> wide_a, wide_b, wide_c;
  multiply(alpha, widen(a, wide_a), widen(b, wide_b), beta, widen(c, wide_c));
  for (int64_t start = 0; start < c.extent(); start += c.leading)
    std::transform(wide_c.data() + start, wide_c.data() + start + c.rows, c.as<uint16_t>() + start,
                   c.type == CUDA_R_16F ? f32_to_f16 : f32_to_bf16);
}

void multiply(const void* alpha, const Operand& a, const Operand& b, const void* beta, const Operand& c) {
  const auto call = [&]<class Real>(Real, auto routine, auto typed_alpha, auto typed_beta) {
    routine(CblasColMajor, a.transpose(), b.transpose(), c.rows, c.columns, a.columns, typed_alpha, a.as<Real>(),
            a.leading, b.as<Real>(), b.leading, typed_beta, c.as<Real>(), c.leading);
  };
  switch (c.type) {
    case CUDA_R_32F: return call(0.f, cblas_sgemm, *static_cast<const float*>(alpha), *static_cast<const float*>(beta));
    case CUDA_R_64F:
      return call(0., cblas_dgemm, *static_cast<const double*>(alpha), *static_cast<const double*>(beta));
    case CUDA_C_32F: return call(0.f, cblas_cgemm, alpha, beta);
    case CUDA_C_64F: return call(0., cblas_zgemm, alpha, beta);
    default: return multiply_halves(alpha, a, b, beta, c);
  }
}

cublasStatus_t gemm(cublasHandle_t handle, const void* alpha, const Operand& a, const Operand& b, const void* beta,
                    const Operand& c, int64_t batch, cublasComputeType_t compute) {
  if (!a.is_valid() || !b.is_valid() || !c.is_valid() || batch < 0) return CUBLAS_STATUS_INVALID_VALUE;
  if (a.type != c.type || b.type != c.type || !can_compute(c.type, compute)) return CUBLAS_STATUS_NOT_SUPPORTED;
  // With no inner elements, cuBLAS has been seen to leave C unwritten.
  if (batch == 0 || a.extent() == 0 || b.extent() == 0) return CUBLAS_STATUS_SUCCESS;

  return submit(handle, "gemm", [=, alpha = Scalar(alpha, c.type), beta = Scalar(beta, c.type)](Window& window) {
    a.open(window, "A", batch, Access::Read);
    b.open(window, "B", batch, Access::Read);
    c.open(window, "C", batch, Access::Write);
    for (int64_t i = 0; i < batch; ++i) multiply(alpha.bytes, a.matrix(i), b.matrix(i), beta.bytes, c.matrix(i));
  });
}

}  // namespace

cublasStatus_t submit(cublasHandle_t handle, const char* name, const std::function<void(Window&)>& routine) {
  const std::lock_guard lock(device_mutex());
  if (!handle || !has_current_context()) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (handle->workspace.bytes == 0) fault("the cuBLAS handle has no workspace, so this call could allocate");
  if (is_refused(name)) return CUBLAS_STATUS_ALLOC_FAILED;
  const auto run = [=, workspace = handle->workspace] {
    const Activity activity("cuBLAS", name);
    Allocation* scratch = find_buffer(workspace.address, workspace.bytes);
    if (!scratch) fault("its workspace was freed");
    check_order(*scratch, Access::Write);
    Window window;
    routine(window);
  };
  return submit(handle->stream, {"kernel", run}) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS
                                                                 : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace ingot::emulator

using namespace ingot::emulator;

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? CUBLAS_VER_MAJOR : type == MINOR_VERSION ? CUBLAS_VER_MINOR : CUBLAS_VER_PATCH;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "the library was not initialized";
    case CUBLAS_STATUS_INVALID_VALUE: return "an argument is invalid";
    default: return "the operation is not supported";
  }
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  const std::lock_guard lock(device_mutex());
  if (!has_current_context() || check_capture_mode() != CUDA_SUCCESS) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (is_refused("cublasCreate")) return CUBLAS_STATUS_ALLOC_FAILED;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  const std::lock_guard lock(device_mutex());
  if (synchronize_device() != CUDA_SUCCESS) fault("a cuBLAS handle was destroyed during a capture");
  if (!has_current_context()) fault("a cuBLAS handle was destroyed outside its context");
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t) {
  return is_refused(__func__) ? CUBLAS_STATUS_ALLOC_FAILED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  if (is_refused(__func__)) return CUBLAS_STATUS_ALLOC_FAILED;
  *handle = {stream};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  if (reinterpret_cast<uintptr_t>(workspace) % 256 != 0) return CUBLAS_STATUS_INVALID_VALUE;
  if (is_refused(__func__)) return CUBLAS_STATUS_ALLOC_FAILED;
  handle->workspace = {reinterpret_cast<uintptr_t>(workspace), bytes};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op,
                                             int64_t m, int64_t n, int64_t k, const void* alpha, const void* a,
                                             cudaDataType a_type, int64_t lda, long long a_stride, const void* b,
                                             cudaDataType b_type, int64_t ldb, long long b_stride, const void* beta,
                                             void* c, cudaDataType c_type, int64_t ldc, long long c_stride,
                                             int64_t batch, cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemm(handle, alpha, {a, a_type, a_op, m, k, lda, a_stride}, {b, b_type, b_op, k, n, ldb, b_stride}, beta,
              {c, c_type, CUBLAS_OP_N, m, n, ldc, c_stride}, batch, compute);
}

cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int64_t m,
                               int64_t n, int64_t k, const void* alpha, const void* a, cudaDataType a_type, int64_t lda,
                               const void* b, cudaDataType b_type, int64_t ldb, const void* beta, void* c,
                               cudaDataType c_type, int64_t ldc, cublasComputeType_t compute,
                               cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx_64(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta,
                                       c, c_type, ldc, 0, 1, compute, algorithm);
}

cublasStatus_t cublasSgemm_v2_64(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int64_t m,
                                 int64_t n, int64_t k, const float* alpha, const float* a, int64_t lda, const float* b,
                                 int64_t ldb, const float* beta, float* c, int64_t ldc) {
  return cublasGemmEx_64(handle, a_op, b_op, m, n, k, alpha, a, CUDA_R_32F, lda, b, CUDA_R_32F, ldb, beta, c,
                         CUDA_R_32F, ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}
