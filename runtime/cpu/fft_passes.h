// Transforms on the CPU, an axis at a time. FFTW only ever sees contiguous rows: without measuring, it plans strided
// ones so that their elements evict each other from the cache.
#pragma once

#include <vector>

#include "runtime/cpu/fftw.h"
#include "runtime/cpu/thread_pool.h"

namespace ingot::runtime {

// The lines along the middle axis of [outer, length, inner]. They are cut into groups by the sizes alone, so that the
// number of threads does not change the result.
class FftPass {
 public:
  // `lines` has one axis, and counts outer * inner.
  FftPass(const FftShape& lines, int64_t inner, bool is_in_place);

  void run(int64_t input, int64_t output, ThreadPool& threads) const;

 private:
  struct Side {
    Side(const FftShape::Layout& layout, bool gathers);

    int64_t element_bytes, length, pitch;
  };
  struct Job;

  FftwPlan plan_for(FftShape lines, int64_t count) const;
  void run_group(int64_t group, int64_t input, int64_t output, std::byte* scratch) const;
  int64_t group_count() const { return (line_count_ + group_size_ - 1) / group_size_; }

  int64_t line_count_, inner_;
  bool gathers_;  // each group into scratch memory
  Side from_, to_;
  int64_t group_size_;
  FftwPlan whole_, last_;
};

class FftPasses {
 public:
  explicit FftPasses(const FftShape& shape);

  void run(int64_t input, int64_t output, ThreadPool& threads) const;

 private:
  std::vector<FftPass> passes_;  // from the last axis to the first
  bool ends_real_;
};

}  // namespace ingot::runtime
