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
  Kernels(const ingot_module& module, const Gpu& gpu);
  Kernels(const Kernels&) = delete;
  ~Kernels();

  // The kernel, ready for launches with this much dynamic shared memory.
  CUfunction find(const ingot_module& module, int64_t kernel, int64_t shared_bytes = 0);

 private:
  struct Loaded {
    CUfunction function = nullptr;
    int64_t shared_bytes = 0;  // the most that it is known to accept
  };

  CUfunction load(const ingot_module& module, int64_t kernel);
  int64_t allow_shared_memory(CUfunction function, const char* name, int64_t bytes) const;

  Gpu gpu_;
  CUlibrary library_ = nullptr;
  std::vector<Loaded> kernels_;  // each on first use
};

}  // namespace ingot::runtime
