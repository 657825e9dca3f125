// The handles, plans and scratch memory through which one stream calls CUDA's libraries.
#pragma once

#include "runtime/buffer.h"
#include "runtime/cache.h"
#include "runtime/cuda/cublas.h"
#include "runtime/cuda/cufft.h"
#include "runtime/cuda/cusolver.h"
#include "runtime/cuda/helpers.h"
#include "runtime/cuda/sorter.h"
#include "runtime/cuda/stream.h"

namespace ingot::runtime {

// Each is made on first use. The calls follow each other, so they all share the scratch memory.
class Libraries {
 public:
  Libraries(Device& device, PrimaryContext& context, Stream& stream)
      : device_(device), context_(context), stream_(stream), scratch_(device) {}

  // Sets up all that `issue` needs. While an entry is being prepared it also does such work once, on memory of its
  // own, so that what a library does only the first time is not left for a capture.
  void set_up(const Gemm& gemm);
  void set_up(const Fft& fft);
  void set_up(const Lapack& problem);
  void set_up(const Sort& sort);

  void issue(const Gemm& gemm, CUstream stream);
  void issue(const Fft& fft, CUstream stream);
  void issue(const Lapack& problem, CUstream stream);
  void issue(const Sort& sort, CUstream stream);

  // Whether the call needs them or not: destroying one waits for the device, which would spoil a capture.
  void hold_handles();
  void release();

  Cublas& cublas();
  Cusolver& cusolver();
  Helpers& helpers();

 private:
  FftPlan& plan(const FftShape& shape);
  void reserve_scratch(const Pass& rehearsal);
  Pass begin_pass(CUstream stream) const;
  bool should_warm_up();
  // Runs `work` with the address of so many zeros.
  void warm_up(size_t bytes, const auto& work);

  Device& device_;
  PrimaryContext& context_;
  Stream& stream_;
  std::shared_ptr<Cublas> cublas_;
  std::shared_ptr<Cusolver> cusolver_;
  std::shared_ptr<Helpers> helpers_;
  std::shared_ptr<Sorter> sorter_;
  Cache<FftShape, std::shared_ptr<FftPlan>, max_cached_shapes> plans_;
  Cache<LapackShape, bool, max_cached_shapes> has_solved_;
  Buffer scratch_;
  std::shared_ptr<std::vector<char>> host_scratch_;
};

}  // namespace ingot::runtime
