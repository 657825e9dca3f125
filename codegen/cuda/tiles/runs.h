// Joins a thread's accesses to neighbouring elements into wide ones.
#pragma once

#include "ir/size.h"

namespace ingot::codegen::cuda {

struct Access {
  Size offset;  // in elements
  Size guard;
  auto operator<=>(const Access&) const = default;
};

struct Runs {
  // Counted in the parts of elements. It starts at a multiple of its width.
  struct Run {
    Size start, guard;
    int width;
  };
  struct Lane {
    int run, position;
  };
  std::vector<Run> runs;
  std::vector<Lane> lanes;  // for each part of each access
};

Runs join_accesses(std::span<const Access> accesses, int parts, int widest);

}  // namespace ingot::codegen::cuda
