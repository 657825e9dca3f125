// Indices that wrap around along a CPU kernel's innermost loop, as those of a roll do. LLVM would gather their elements
// one by one, so the loop is cut into parts in which none wraps.
#pragma once

#include "codegen/host/cpu_stretches.h"

namespace ingot::codegen::host {

class Wraps {
 public:
  // Gives each an index of its own in the loads of an addressed program.
  void take_from(TileProgram& program);

  // As Stretch::for_each_point, with the values of those indices.
  void for_each_point(const Stretch& stretch, KernelParameters& parameters, const Stretch::PointBody& body) const;

 private:
  void for_each_part(const Stretch& line, KernelParameters& parameters, const Stretch::PointBody& body) const;

  Size axis_;
  std::map<Size, Size> indices_;  // by the remainder that each stands for
};

}  // namespace ingot::codegen::host
