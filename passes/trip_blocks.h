// A counted loop as a loop over blocks of its trips.
#pragma once

#include "ir/region.h"

namespace ingot {

// A variable of this name, so that the schedule stays readable.
Size abbreviated(const Size& size, const std::string& name, Graph& graph, std::vector<DerivedSize>& derived);

// The loop must hold no other, and have no checks or derived sizes.
struct TripBlocks {
  TripBlocks(const Region& loop, const Size& most_trips);

  // Gives the outer loop, whose trips end with these values of the carries.
  Region finish(std::span<const Value> lasts) &&;

  Region inner;                 // has at least one trip, and is not in the outer body yet
  std::vector<Value> operands;  // in that body

 private:
  Region outer_;
  std::vector<Value> carries_;
};

}  // namespace ingot
