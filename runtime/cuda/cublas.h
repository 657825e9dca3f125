// The cuBLAS shim.
#pragma once

#include <optional>

#include "runtime/cuda/pass.h"
#include "runtime/cuda/primary_context.h"
#include "runtime/device.h"
#include "runtime/dynamic_library.h"

struct cublasContext;

namespace ingot::runtime {

constexpr int64_t max_grid_batch = 65535;  // some kernels put the batch on a grid's z axis

// A handle with a workspace of its own.
class Cublas {
 public:
  Cublas(Device& device, PrimaryContext& context);

  void gemm(const Gemm& gemm, CUstream stream);
  // Queues a small product unless there has been one, so that what cuBLAS does only once is not left for a capture.
  void warm_up(DType dtype, CUstream stream);

  void trsm(Pass& pass, const Lapack& p);
  // These take tables of pointers to the members.
  void trsm_batched(Pass& pass, const Lapack& p, Array a, Array triangles);
  void getrf_batched(Pass& pass, const Lapack& p, Array a, Array zero_pivots);
  void getrs_batched(Pass& pass, const Lapack& p, Array a, Array factors);
  void geqrf_batched(Pass& pass, const Lapack& p, Array a, Array tau);

 private:
  cublasContext* on(CUstream stream);

  size_t workspace_bytes_;
  Resource memory_;  // the workspace, then the warm-up's matrices
  std::shared_ptr<cublasContext> handle_;
  std::optional<CUstream> stream_;
  bool has_multiplied_ = false;
};

LibraryDescription describe_cublas();

}  // namespace ingot::runtime
