// Indices that wrap around along a CPU kernel's innermost loop, as those of a roll do, or are clamped or mirrored at
// its ends. LLVM would gather their elements one by one, so the loop is cut into parts in which all rise with it.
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
  void add_limits(const Size& position);
  void for_each_part(const Stretch& line, KernelParameters& parameters, const Stretch::PointBody& body) const;

  Size axis_;
  std::map<Size, Size> indices_;  // by the position that each stands for
  std::set<Size> limits_;         // to the length of a part that begins at the axis's index
  std::set<Size> periods_;
};

}  // namespace ingot::codegen::host
