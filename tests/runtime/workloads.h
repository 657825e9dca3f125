// Small entries that between them use every service of the runtime, and every library.
#pragma once

#include "tests/runtime/support.h"

namespace ingot::testing {

// f(data: int, x: int) works in place on the bytes at `data`, which start as `first_contents`. It allocates nothing
// of its own.
class Workload {
 public:
  enum Kind { Kernels, Regions, HostSteps, Blas, Solvers, Fft, Sort };

  Workload(Kind kind, DLDeviceType device);

  static const Words& first_contents();

  Module module;
  const bool is_capturable;
};

}  // namespace ingot::testing
