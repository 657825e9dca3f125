// Values that are the same in all trips of a loop, and whose cotangents are best added up as they are. They go back to
// the loop's operands once, after the last trip.
#pragma once

#include "ir/region.h"

namespace ingot::derivatives {

// The same loop, but where its scalars had best be added up at each point, it spells out their broadcasts.
Region with_scalars_spread(const Region& loop);

// Those of which a trip takes a part, as of x.T. In a loop whose points need nothing of each other, also those that
// are broadcast: a sum over the points in each trip would keep the trips from sharing a kernel.
std::vector<Value> summed_invariants(const Region& loop);

// Builds them in the graph of these operands of the loop.
std::vector<Value> outside_loop(const Region& loop, const std::vector<Value>& invariants,
                                const std::vector<Value>& operands);

}  // namespace ingot::derivatives
