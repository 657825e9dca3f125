// Applies the rules to a graph, in which it builds the derivatives.
#pragma once

#include <map>

#include "ir/function.h"

namespace ingot::derivatives {

using Values = std::vector<Value>;

// Null stands for zero throughout.
class Differentiator {
 public:
  static Values push_forward(const Values& variables, const Values& results, const Values& tangents);
  Values pull_back(const Values& variables, const Values& results, const Values& cotangents);

  // Lets the loops that keep their history also give the results of those that they repeat.
  Function share_forward_passes(const Function& function) const;

 private:
  // Gives the tangents of a Region's Parts from those of its operands.
  using RegionRule = std::function<Values(Value region, const Values& tangents)>;

  static Values propagate(const Values& variables, const Values& results, const Values& tangents,
                          const RegionRule& through_region);

  // regions.cpp
  static Values push_through_region(Value node, const Values& tangents);
  // The cotangents of the operands that are `wanted`, from those of the Parts.
  Values pull_through_region(Value node, const Values& wanted, const Values& cotangents);
  static Value with_history(Graph& graph, const std::shared_ptr<const Region>& stacking, Values operands);

  // For a loop, one that does the same and also keeps each trip's carries.
  std::map<const Region*, std::shared_ptr<const Region>> stacking_;
};

}  // namespace ingot::derivatives
