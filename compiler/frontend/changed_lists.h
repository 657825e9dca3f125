// Counting references never frees a list that holds itself, and only a change to a list can close such a cycle.
// So the lists that were changed are emptied when the elaboration ends.
#pragma once

#include <set>

#include "compiler/frontend/object.h"

namespace ingot::frontend {

class ChangedLists {
 public:
  ChangedLists() = default;
  ChangedLists(const ChangedLists&) = delete;
  ChangedLists& operator=(const ChangedLists&) = delete;
  ~ChangedLists();

  void note(const Sequence& list);

 private:
  std::set<std::weak_ptr<Objects>, std::owner_less<>> lists_;
  size_t alive_at_last_sweep_ = 0;
};

}  // namespace ingot::frontend
