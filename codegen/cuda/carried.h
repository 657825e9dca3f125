// What a thread keeps from one trip of a kernel to the next.
#pragma once

#include "codegen/cuda/lanes.h"

namespace ingot::codegen::cuda {

class Carried {
 public:
  Carried(Builder& builder, const std::vector<Number>& first);

  std::vector<Number> get() const;
  // Rounds as a store would.
  void set(const std::vector<Number>& next) const;

 private:
  DType dtype_;
  Accumulators variables_;
};

}  // namespace ingot::codegen::cuda
