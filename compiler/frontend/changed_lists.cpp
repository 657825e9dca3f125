#include "compiler/frontend/changed_lists.h"

namespace ingot::frontend {

ChangedLists::~ChangedLists() {
  for (const std::weak_ptr<Objects>& list : lists_)
    if (const std::shared_ptr<Objects> items = list.lock()) items->clear();
}

void ChangedLists::note(const Sequence& list) {
  lists_.insert(list.items);
  if (lists_.size() <= 2 * alive_at_last_sweep_) return;
  std::erase_if(lists_, [](const auto& known) { return known.expired(); });
  alive_at_last_sweep_ = lists_.size();
}

}  // namespace ingot::frontend
