// A module's kernels, loaded on one GPU.
#pragma once

#include <vector>

#include "runtime/cuda/driver.h"

namespace ingot::runtime {

// The newest cubin that the GPU can run, else the newest PTX that it can compile, else null.
const ingot_image* choose_image(const ingot_module& module, int64_t architecture);

// It keeps nothing of the module's own, since that may be unloaded and loaded again elsewhere.
class Kernels {
 public:
  Kernels(const ingot_module& module, int64_t architecture);
  Kernels(const Kernels&) = delete;
  ~Kernels();

  CUfunction find(const ingot_module& module, int64_t kernel);

 private:
  CUlibrary library_ = nullptr;
  std::vector<CUfunction> functions_;  // each loaded on first use
};

}  // namespace ingot::runtime
