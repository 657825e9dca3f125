// The region that goes back through the trips of another. It takes each trip's carries from a stack, and computes that
// trip again.
#pragma once

#include "ir/region.h"
#include "passes/differentiate/differentiator.h"
#include "passes/differentiate/sweeps.h"

namespace ingot::derivatives {

// A loop that does the same, and has a further carry that stacks each of its own, and then each of these parts.
Region stacking_loop(const Region& loop, const Values& parts);

// A cotangent that is carried on the way back. A carry's passes from trip to trip, and any other adds up.
struct Flow {
  std::optional<size_t> parameter;  // none, for an invariant
  std::optional<size_t> output;     // of a carry
  Value variable, sum;              // in the body
  Value next;                       // what the sum is for the trip before
  std::optional<Band> band;         // that is still to clear after the last trip

  bool is_fed() const { return output || next != sum; }
};

class Retrace {
 public:
  // The operands have the stacks in the carries' places, and then those of the parts. The invariants are nodes of the
  // forward body that get cotangents of their own.
  Retrace(const Region& forward, const Values& operands, const Values& parts, const Values& invariants);

  // For the parameters and outputs that matter, and then for the invariants.
  std::vector<Flow> add_flows(const std::vector<Sum*>& wanted, const Values& cotangents);
  // Not before the derivative is built, which has to pass through the parts to their carries.
  void take_parts_from_stacks();

  Function& body() { return region.body.function; }

  Region region;
  Values outputs;

 private:
  const Function& model_;
  Values arguments_, invariants_;
  std::map<Value, Value> stacks_;  // of the parts
};

}  // namespace ingot::derivatives
