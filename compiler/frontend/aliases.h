// Which arrays may be the same memory after a branch, or between two trips of a loop.
#pragma once

#include <set>

#include "compiler/frontend/object.h"

namespace ingot::frontend {

// Each place is a leaf of some name. Two that are different arrays in both of two cases always are, so `a, b = b, a`
// leaves either free to be written.
class Aliases {
 public:
  // What the next place holds after either side of a branch, or before and after a trip. None where that is not read.
  void add(const Object& one, const Object& other);
  // Takes in any number of trips, given what each place held when this one started.
  void repeat(const Objects& at_start);

  // For each place, an object with the chosen value.
  Objects holding(std::span<const Value> chosen) const;
  bool has_form_of(const Aliases& other) const;

 private:
  struct Place {
    std::array<Object, 2> cases;
    size_t group;              // places of different groups are different memory
    std::set<size_t> sources;  // the places whose arrays may come here
  };

  std::vector<Place> places_;
};

}  // namespace ingot::frontend
