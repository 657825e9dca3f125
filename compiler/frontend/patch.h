// New elements for part of a tensor, on their way back through the views by which they were written.
#pragma once

#include "ir/graph.h"

namespace ingot::frontend {

// Through y[i][j] or y.T[i], a write is then one Update of just its elements, as it is through y[i, j].
class Patch {
 public:
  // Of all of a view.
  explicit Patch(Value values) : values_(values), starts_(values.rank(), 0), steps_(values.rank(), 1) {}

  // Makes it a patch of the view's operand, if it can be one.
  bool try_passing(Value view);
  Value applied_to(Value whole) const;

 private:
  bool try_passing_reshape(Value view);

  Value values_;
  Index starts_, steps_;
};

}  // namespace ingot::frontend
