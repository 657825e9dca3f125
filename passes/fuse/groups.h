// Fusion's second decision: which anchors share a kernel. Two do if their axes can be made to agree, so that each reads
// just the element of the other that is computed at the same point.
#pragma once

#include <set>

#include "passes/pipeline.h"

namespace ingot {

// An anchor to compute, or an output to copy from elsewhere.
struct Task {
  Value node;
  std::optional<int> copy_to;  // a buffer
};

// What becomes one step.
struct Group {
  struct Member {
    Task task;
    Index index, reduced;  // in the group's axes
  };
  std::vector<Member> members;  // a product or a transfer is alone, and has no axes
  std::vector<TileAxis> axes;
  std::set<Value> inputs;  // anchors that it reads from memory
  std::string reason;      // see Step::reason
};

// The tasks come each after those that it reads, and so do the groups.
std::vector<Group> form_groups(std::span<const Task> tasks, const NodeMap<bool>& is_anchor, const PassOptions& options);

// Whether the task is a step of its own kind, and no kernel's.
inline bool is_call(const Task& task) {
  return !task.copy_to && (task.node.op() == Op::Matmul || task.node.op() == Op::Transfer);
}

}  // namespace ingot
