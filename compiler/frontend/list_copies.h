// A list that a loop or a condition selects is a copy, where Python has one of the lists that it was selected from.
// That shows only if one of them is changed while another is still held.
#pragma once

#include "compiler/frontend/object.h"

namespace ingot::frontend {

class ListCopies {
 public:
  // Through any nesting of sequences.
  void note(const Object& copy, const Object& original);
  void check_change(const Sequence& list) const;

 private:
  using List = std::weak_ptr<Objects>;

  void join(const List& a, const List& b);

  std::map<List, size_t, std::owner_less<>> groups_;  // the lists of a group may be one
  size_t groups_made_ = 0;
};

}  // namespace ingot::frontend
