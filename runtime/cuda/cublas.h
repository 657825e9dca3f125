// The cuBLAS shim.
#pragma once

#include <optional>

#include "runtime/cuda/primary_context.h"
#include "runtime/device.h"
#include "runtime/dynamic_library.h"

struct cublasContext;

namespace ingot::runtime {

// A handle with a workspace of its own.
class Cublas {
 public:
  Cublas(Device& device, PrimaryContext& context);

  void gemm(const Gemm& gemm, CUstream stream);
  // Queues a small product unless there has been one, so that what cuBLAS does only once is not left for a capture.
  void warm_up(DType dtype, CUstream stream);

 private:
  size_t workspace_bytes_;
  Resource memory_;  // the workspace, then the warm-up's matrices
  std::shared_ptr<cublasContext> handle_;
  std::optional<CUstream> stream_;
};

LibraryDescription describe_cublas();

}  // namespace ingot::runtime
