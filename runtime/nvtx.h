// Ranges for tools such as Nsight Systems. Where none is attached, one costs a test of a pointer.
#pragma once

#include <ingot/module.h>

namespace ingot::runtime {

// Lasts as long as the object, in the domain "Ingot". Ranges nest.
class Range {
 public:
  // "module.entry", after the prefix.
  explicit Range(const ingot_entry& entry, const char* prefix = "");
  // "step 3"
  explicit Range(int64_t step);
  Range(const Range&) = delete;
  ~Range();
};

}  // namespace ingot::runtime
