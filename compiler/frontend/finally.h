#pragma once

#include <utility>

namespace ingot::frontend {

// Runs an action at the end of a scope, however that is left.
template <class Action>
class Finally {
 public:
  explicit Finally(Action action) : action_(std::move(action)) {}
  Finally(const Finally&) = delete;
  ~Finally() { action_(); }

 private:
  Action action_;
};

}  // namespace ingot::frontend
