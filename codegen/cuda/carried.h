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

// With the digits that memory would keep.
std::vector<Number> as_stored(std::vector<Number> numbers);

}  // namespace ingot::codegen::cuda
