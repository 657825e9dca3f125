// The FFTW shim.
#pragma once

#include <memory>

#include "runtime/cpu/thread_pool.h"
#include "runtime/dynamic_library.h"
#include "runtime/fft.h"

namespace ingot::runtime {

// The plans for a batch of transforms. It is cut into shares by its sizes alone, so that the number of threads does not
// change the result.
class FftwBatch {
 public:
  explicit FftwBatch(const FftShape& shape);

  void run(int64_t input, int64_t output, ThreadPool& threads) const;

 private:
  struct Plans {
    Plans(const FftShape& shape, int64_t count);

    std::shared_ptr<void> aligned, unaligned;
  };

  int64_t share_count() const { return (shape_.count + share_size_ - 1) / share_size_; }
  void run_share(int64_t share, int64_t input, int64_t output) const;

  FftShape shape_;
  int64_t share_size_;
  Plans whole_, last_;
};

LibraryDescription describe_fftw();

}  // namespace ingot::runtime
