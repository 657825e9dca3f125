// A scatter or a region works on a copy of what it changes. Often the original would do.
#pragma once

#include "ir/schedule.h"

namespace ingot {

struct WorkingCopy {
  int buffer, original;
  std::vector<Step>::iterator fetch, work;
};

// Nothing, unless it is a plain copy of another buffer, which nothing changes before the work or reads from then on.
std::optional<WorkingCopy> needless_copy(Schedule& schedule, int buffer);
// This leaves the steps in place, even one that no longer stores anything.
void drop_fetch(const WorkingCopy& copy);

// Lets a scatter go on in the result of another.
void join_scatters(Schedule& schedule);

}  // namespace ingot
