// What the nodes of a counted loop are in all of its trips at once, as values of the graph around the loop.
#pragma once

#include <map>

#include "ir/region.h"

namespace ingot {

// Where a Slice or an Update is in the trips of a loop, if it is one element thick along an axis and moves evenly
// along that.
struct Track {
  int axis;
  Index starts, steps;
  Shape shape;
};
std::optional<Track> track_of(Value window, const Region& loop);

class AllTrips {
 public:
  // `stacks` has the values of some nodes that could not be known otherwise. The loop must have a trip, and no checks.
  AllTrips(const Region& loop, std::vector<Value> operands, std::map<Value, Value> stacks = {});

  // Along a new first axis, in the order of the counter. Null, if the node is steady or needs a carry.
  Value operator()(Value node) const;
  bool is_steady(Value node) const { return steady_.contains(node); }
  // The operand that varies, if the node multiplies it with a steady matrix that is too large to stay on chip.
  Value varying_factor(Value node) const;

 private:
  Value lifted(Value node) const;
  Value lifted_map(Value node) const;
  Value lifted_slice(Value node) const;
  Value lifted_product(Value node) const;
  Value repeated(Value node, const Shape& shape) const;
  Shape stacked(const Shape& shape) const;

  const Region& loop_;
  std::vector<Value> operands_;
  std::map<Value, Value> steady_, varying_;
};

// The matrices of a stack, one below the other.
Value as_rows(Value stack);

}  // namespace ingot
