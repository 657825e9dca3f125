// What a loop or a branch can assign: a function's names, and the items of the lists that the function can reach.
#pragma once

#include <set>

#include "compiler/frontend/object.h"

namespace ingot::frontend {

// An item goes by a name such as "l[0]".
inline bool is_list_item(const std::string& name) { return name.ends_with(']'); }

class Variables {
 public:
  explicit Variables(Scope& scope);

  // Null if it is not assigned.
  const Object* find(const std::string& name) const;
  // A list cannot hold a Lost, so that is an error at once.
  void assign(const std::string& name, Object object);

  // All names, and the items that have been seen to change. `at` is the loop or the branch.
  Names current(const Location& at);
  // Makes all of them as they were at first.
  void restore();

 private:
  struct List {
    std::string name;
    Objects at_first;
  };
  struct Item {
    std::shared_ptr<Objects> list;
    size_t position;
  };

  void find_lists(const Scope& innermost);
  void find_lists(const std::string& name, const Object& object, size_t depth = 0);
  bool holds_changed_list(const Object& object) const;

  Scope& scope_;
  Names at_first_;
  std::map<std::shared_ptr<Objects>, List> lists_;
  std::set<const void*> searched_;
  std::map<std::string, Item> items_;
};

}  // namespace ingot::frontend
