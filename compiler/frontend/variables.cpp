#include "compiler/frontend/variables.h"

#include <algorithm>
#include <ranges>

#include "compiler/frontend/work.h"
#include "compiler/syntax/tree.h"

namespace ingot::frontend {

Variables::Variables(Scope& scope) : scope_(scope), at_first_(scope.names) { find_lists(scope); }

void Variables::find_lists(const Scope& innermost) {
  for (const Scope* scope = &innermost; scope != nullptr && searched_.insert(scope).second; scope = scope->parent) {
    spend_work(scope->names.size() / 8);
    for (const auto& [name, object] : scope->names) find_lists(name, object);
  }
}

void Variables::find_lists(const std::string& name, const Object& object, size_t depth) {
  if (const auto* closure = object.get<Closure>()) {
    // The library's files keep no lists of their own.
    if (closure->function->location.source->is_library && closure->scope->function == nullptr) return;
    if (!searched_.insert(closure->defaults.get()).second) return;
    for (const auto& [parameter, value] : *closure->defaults) find_lists(parameter, value, depth + 1);
    return find_lists(*closure->scope);
  }
  const auto* sequence = object.get<Sequence>();
  if (sequence == nullptr || !searched_.insert(sequence->items.get()).second) return;
  Walk().visit(depth);
  const Objects& items = *sequence->items;
  spend_work(items.size());
  if (sequence->is_list) lists_.emplace(sequence->items, List{name, items});
  for (size_t i = 0; i < items.size(); ++i)
    if (!items[i].is_numeric()) find_lists(text("{}[{}]", name, i), items[i], depth + 1);
}

const Object* Variables::find(const std::string& name) const {
  if (const auto item = items_.find(name); item != items_.end()) return &item->second.list->at(item->second.position);
  const auto found = scope_.names.find(name);
  return found == scope_.names.end() ? nullptr : &found->second;
}

void Variables::assign(const std::string& name, Object object) {
  if (!is_list_item(name)) return void(scope_.names[name] = std::move(object));
  if (const auto* lost = object.get<Lost>()) throw Error(*lost->why);
  items_.at(name).list->at(items_.at(name).position) = std::move(object);
}

bool Variables::holds_changed_list(const Object& object) const {
  bool holds = false;
  visit_nested(object, [&](const Object& part) {
    const auto is_its_item = [&](const Item& item) { return item.list == part.get<Sequence>()->items; };
    holds |= part.is<Sequence>() && std::ranges::any_of(std::views::values(items_), is_its_item);
  });
  return holds;
}

Names Variables::current(const Location& at) {
  for (const auto& [list, known] : lists_) {
    if (list->size() != known.at_first.size())
      throw Error(at, "a loop or a branch that is decided at the call cannot change the length of the list '{}'",
                  known.name)
          .hint("write to a tensor of the final shape, or fix the sizes with --bind");
    for (size_t i = 0; i < list->size(); ++i) {
      if (is_same_object((*list)[i], known.at_first[i])) continue;
      // Lists of two scopes may have one name.
      std::string name = text("{}[{}]", known.name, i);
      while (items_.try_emplace(name, list, i).first->second.list != list) name.insert(0, "^");
    }
  }
  Names all = scope_.names;
  if (items_.empty()) return all;

  // What is carried is a copy, which would not see later changes to a list's items.
  const auto lose_if_moved = [&](const std::string& name, const Object& before, Object& after) {
    if (is_same_object(before, after) || (!holds_changed_list(before) && !holds_changed_list(after))) return;
    after = lose(Error(at, "this assigns both {} and an item of a list that it holds, which is decided at the call",
                       name.starts_with('<') ? "the result" : "'" + name + "'")
                     .hint("make a new list instead of changing one"));
  };
  for (auto& [name, object] : all) lose_if_moved(name, at_first_.contains(name) ? at_first_.at(name) : None(), object);
  for (const auto& [name, item] : items_)
    lose_if_moved(name, lists_.at(item.list).at_first[item.position], all[name] = *find(name));
  return all;
}

void Variables::restore() {
  scope_.names = at_first_;
  for (const auto& [list, known] : lists_)
    if (!std::ranges::equal(*list, known.at_first, is_same_object)) *list = known.at_first;
}

}  // namespace ingot::frontend
