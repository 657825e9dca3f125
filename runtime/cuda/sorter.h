// Sorts on a GPU: runs on the chip, then merges of pairs of runs between the positions and the scratch.
#pragma once

#include "runtime/cuda/own_kernels.h"
#include "runtime/sort.h"

namespace ingot::runtime {

class Sorter {
 public:
  explicit Sorter(const Gpu& gpu);

  void argsort(const Pass& pass, const Sort& sort);

 private:
  OwnKernels kernels_;
};

}  // namespace ingot::runtime
