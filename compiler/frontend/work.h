// Bounds the time and memory of elaborating an entry. Steps are counted and not timed, so that what compiles is the
// same on every machine. A step is about what it takes to evaluate a name or to copy an item.
#pragma once

#include <cstdint>

#include "ir/diagnostic.h"

namespace ingot::frontend {

// Not an Error, which would make the elaborator try another way.
struct Exhausted {
  Error why;
};

// For this thread, from now on.
void allow_work(int64_t steps);
void spend_work(size_t steps = 1);
// For a search that only compares pointers.
inline void spend_on_search(size_t length) { spend_work(length / 128); }

}  // namespace ingot::frontend
