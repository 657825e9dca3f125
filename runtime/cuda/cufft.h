// The cuFFT shim.
#pragma once

#include <memory>

#include "runtime/cuda/pass.h"
#include "runtime/dynamic_library.h"
#include "runtime/fft.h"

namespace ingot::runtime {

// A plan without a work area of its own.
class FftPlan {
 public:
  explicit FftPlan(const FftShape& shape);

  void run(Pass& pass, const Fft& fft);
  bool has_run() const { return has_run_; }

 private:
  struct Handle {
    Handle();
    Handle(const Handle&) = delete;
    ~Handle();

    int number = 0;
  };

  Handle handle_;
  size_t work_bytes_ = 0;
  bool has_run_ = false;
};

LibraryDescription describe_cufft();

}  // namespace ingot::runtime
