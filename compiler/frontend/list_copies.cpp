#include "compiler/frontend/list_copies.h"

#include <algorithm>
#include <ranges>

#include "compiler/frontend/work.h"

namespace ingot::frontend {

void ListCopies::note(const Object& copy, const Object& original) {
  const auto* a = copy.get<Sequence>();
  const auto* b = original.get<Sequence>();
  if (a == nullptr || b == nullptr || a->items == b->items) return;
  if (a->is_list || b->is_list) join(a->items, b->items);
  for (size_t i = 0; i < std::min(a->items->size(), b->items->size()); ++i) note((*a->items)[i], (*b->items)[i]);
}

void ListCopies::join(const List& a, const List& b) {
  std::erase_if(groups_, [](const auto& entry) { return entry.first.expired(); });
  spend_work(groups_.size() / 8);
  const size_t kept = groups_.try_emplace(a, groups_made_++).first->second;
  const size_t joined = groups_.try_emplace(b, kept).first->second;
  std::ranges::replace(std::views::values(groups_), joined, kept);
}

void ListCopies::check_change(const Sequence& list) const {
  const auto own = groups_.find(list.items);
  if (own == groups_.end()) return;
  spend_work(groups_.size() / 8);
  for (const auto& [other, group] : groups_)
    if (group == own->second && !other.expired() && other.lock() != list.items)
      throw Error("the effect of this change depends on which list a loop or a condition selected")
          .hint("change a copy of it, made with list()");
}

}  // namespace ingot::frontend
