// What a context keeps for each of the modules that it called last.
#pragma once

#include <ingot/module.h>

#include <algorithm>
#include <list>

namespace ingot::runtime {

// Modules are known by their fingerprints, since one may be unloaded and another loaded in its place.
template <class Value>
class ModuleCache {
 public:
  // A new value starts empty. To make room for it, the one unused for longest goes to `evict`.
  Value& use(const ingot_module& module, const auto& evict) {
    if (const auto found = std::ranges::find(items_, module.fingerprint, &Item::fingerprint); found != items_.end()) {
      items_.splice(items_.begin(), items_, found);
    } else {
      shrink_to(capacity - 1, evict);
      items_.emplace_front(module.fingerprint);
    }
    return items_.front().value;
  }

  void clear(const auto& evict) { shrink_to(0, evict); }

 private:
  static constexpr size_t capacity = 64;

  struct Item {
    int64_t fingerprint;
    Value value;
  };

  void shrink_to(size_t size, const auto& evict) {
    for (; items_.size() > size; items_.pop_back()) evict(items_.back().value);
  }

  std::list<Item> items_;  // the latest first
};

}  // namespace ingot::runtime
