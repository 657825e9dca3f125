// The cuBLAS shim.
#pragma once

#include "runtime/buffer.h"
#include "runtime/cuda/driver.h"
#include "runtime/dynamic_library.h"

struct cublasContext;

namespace ingot::runtime {

// A handle, bound to one stream and to a workspace of its own.
class Cublas {
 public:
  Cublas(Device& device, CUstream stream, int64_t architecture);

  void gemm(const Gemm& gemm);

 private:
  struct Destroy {
    void operator()(cublasContext* handle) const noexcept;
  };

  Buffer workspace_;
  std::unique_ptr<cublasContext, Destroy> handle_;
};

LibraryDescription describe_cublas();

}  // namespace ingot::runtime
