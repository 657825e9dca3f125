// Applies the rules to a graph, in which it builds the derivatives.
#pragma once

#include <map>

#include "ir/function.h"
#include "passes/differentiate/sum.h"

namespace ingot::derivatives {

using Values = std::vector<Value>;
struct Flow;
class Retrace;

// Null stands for zero throughout.
class Differentiator {
 public:
  // Within the bodies of loops with these counters.
  explicit Differentiator(Index counters = {}) : counters_(std::move(counters)) {}

  static Values push_forward(const Values& variables, const Values& results, const Values& tangents);
  // Adds to the `earlier` cotangents of the variables, if there are any.
  Values pull_back(const Values& variables, const Values& results, const Values& cotangents,
                   const Values& earlier = {});

  // Lets the loops that keep their history also give the results of those that they repeat.
  Function share_forward_passes(const Function& function) const;

 private:
  // Gives the tangents of a Region's Parts from those of its operands.
  using RegionRule = std::function<Values(Value region, const Values& tangents)>;

  static Values propagate(const Values& variables, const Values& results, const Values& tangents,
                          const RegionRule& through_region);

  // regions.cpp
  static Values push_through_region(Value node, const Values& tangents);
  // From the cotangents of the Parts, adds to those of the operands. One that is not wanted is null.
  void pull_through_region(Value node, const Values& cotangents, const std::vector<Sum*>& wanted);
  void pull_through_trip(Retrace& trip, std::vector<Flow>& flows);
  void pull_through_invariants(const Region& loop, Values operands, const Values& invariants, const Values& cotangents,
                               const std::vector<Sum*>& wanted);
  Values operands_with_history(Value node, const Region& loop, const Values& parts);
  static Value with_history(Graph& graph, const std::shared_ptr<const Region>& stacking, Values operands);

  Index counters_;
  // For a loop, its stacking_loop.
  std::map<const Region*, std::shared_ptr<const Region>> stacking_;
};

}  // namespace ingot::derivatives
