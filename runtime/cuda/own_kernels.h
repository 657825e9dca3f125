// Kernels of the runtime's own. The build compiles each .cu file here to PTX, which the driver compiles on first use.
#pragma once

#include <initializer_list>
#include <span>

#include "runtime/cuda/kernels.h"
#include "runtime/cuda/pass.h"

namespace ingot::runtime {

extern const char conditionals_ptx[], helpers_ptx[], sorter_ptx[];

class OwnKernels {
 public:
  OwnKernels(const Gpu& gpu, const char* ptx, std::span<const char* const> names);

  // `kernel` is an index of the names. A rehearsal only loads it.
  void launch(const Pass& pass, int kernel, int64_t blocks, int64_t threads, std::initializer_list<int64_t> arguments);

 private:
  ingot_image image_;
  const ingot_image* images_ = &image_;
  ingot_module module_;
  Kernels kernels_;
};

}  // namespace ingot::runtime
