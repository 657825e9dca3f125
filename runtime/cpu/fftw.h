// The FFTW shim.
#pragma once

#include <memory>

#include "runtime/dynamic_library.h"
#include "runtime/fft.h"

namespace ingot::runtime {

// Transforms of contiguous rows, from one array to another.
class FftwPlan {
 public:
  // `shape` has one axis. A pitch is the number of elements from a row to the next.
  FftwPlan(const FftShape& shape, int64_t input_pitch, int64_t output_pitch);

  void run(int64_t input, int64_t output) const;

 private:
  FftShape shape_;
  std::shared_ptr<void> aligned_, unaligned_;
};

LibraryDescription describe_fftw();

}  // namespace ingot::runtime
