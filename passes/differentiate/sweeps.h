// Tensors of which each trip of a loop touches only a part, as in y[i] = a * y[i - 1] + x[i].
#pragma once

#include "ir/region.h"

namespace ingot::derivatives {

// Whether a trip only replaces some moving windows or scattered elements of this carry.
bool is_written_in_parts(const Output& output, const Region& loop);

// The slices and gathers that a trip takes of such carries. Going back needs just these, and not the whole of each
// trip's carry.
std::vector<Value> parts_read(const Region& loop);

// For a sum that starts at zero: if each trip adds to a window of its own, it can store there instead.
Value stored_once(Value next, Value sum, const Region& loop);

// For the cotangent of a carry that is written in parts, in the loop that goes back. If each trip clears a window that
// no later one touches, this takes that out of `next`, and gives the band to clear after the loop instead.
struct Band {
  Index starts, steps;
  Shape shape;

  Value cleared_in(Value whole) const;
};
std::optional<Band> clear_afterwards(Value& next, Value sum, const Region& backward);

}  // namespace ingot::derivatives
