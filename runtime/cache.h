// What a context keeps for the modules, or the shapes, that it used last.
#pragma once

#include <algorithm>
#include <cstdint>
#include <list>

namespace ingot::runtime {

template <class Id, class Value, size_t capacity>
class Cache {
 public:
  Value* find(const Id& id) {
    const auto found = std::ranges::find(items_, id, &Item::id);
    if (found == items_.end()) return nullptr;
    items_.splice(items_.begin(), items_, found);
    return &found->value;
  }

  // A new value starts empty. To make room for it, the one unused for longest goes to `evict`.
  Value& use(const Id& id, const auto& evict) {
    if (Value* found = find(id)) return *found;
    shrink_to(capacity - 1, evict);
    return items_.emplace_front(id).value;
  }
  Value& use(const Id& id) {
    return use(id, [](Value&) {});
  }

  bool is_full() const { return items_.size() == capacity; }

  void clear(const auto& evict) { shrink_to(0, evict); }
  void clear() { items_.clear(); }

 private:
  struct Item {
    Id id;
    Value value;
  };

  void shrink_to(size_t size, const auto& evict) {
    for (; items_.size() > size; items_.pop_back()) evict(items_.back().value);
  }

  std::list<Item> items_;  // the latest first
};

// Modules are known by their fingerprints, since one may be unloaded and another loaded in its place.
template <class Value>
using ModuleCache = Cache<int64_t, Value, 64>;

constexpr size_t max_cached_shapes = 128;

}  // namespace ingot::runtime
