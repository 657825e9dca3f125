// The shim over OpenBLAS's LAPACK. A batch is one loop, since OpenBLAS has threads of its own.
#pragma once

#include "runtime/lapack.h"

namespace ingot::runtime {

class HostSolver {
 public:
  explicit HostSolver(const Lapack& problem);

  size_t scratch_bytes() const;
  void run(int64_t scratch) const;

 private:
  // LAPACK's work, rwork and iwork. A length of -1 asks for the lengths.
  struct Work {
    Array elements, reals, integers;
    int element_count = 0, real_count = 0, integer_count = 0;
  };

  void measure_work();
  // Returns LAPACK's info.
  int call(const Lapack& member, const Work& work) const;
  int solve(const Lapack& member, const Work& work) const;

  Lapack problem_;
  void* routine_;
  Work work_;  // at address 0
};

}  // namespace ingot::runtime
