// A cotangent, as its shares arrive.
#pragma once

#include "ir/graph.h"

namespace ingot::derivatives {

// Whether a Slice or an Update is at another place in each trip of a loop with one of these counters.
bool moves(Value window, const Index& counters);

// In a loop, a share that is zero but for a moving window or some scattered elements is added just there. A trip then
// costs as much as it read, however large the tensor is.
class Sum {
 public:
  // It begins with what the trips before have added up, if anything.
  explicit Sum(Value earlier = {}) : earlier_(earlier) {}

  // The counters are those of the loops around it. Null stands for zero, in both.
  void add(Value share, const Index& counters);
  Value total() const;
  // Whether a total changes just parts of the earlier one, or comes from an inner loop that may.
  static bool is_made_in_place(Value total) { return total.op() != Op::Add; }

 private:
  Value earlier_, dense_;
  std::vector<Value> sparse_;
};

}  // namespace ingot::derivatives
