// Fusion's second decision: which anchors share a kernel. Two do if their axes can be made to agree, so that each reads
// just the element of the other that is computed at the same point.
#pragma once

#include <set>

#include "passes/fuse/trace.h"
#include "passes/pipeline.h"

namespace ingot {

// What becomes one step.
struct Group {
  struct Member {
    Task task;
    Index index, reduced;  // in the group's axes
  };
  std::vector<Member> members;  // a library call or a transfer has only its Parts with it, and no axes
  std::vector<TileAxis> axes;   // a strip among them must be unrolled, since some members lack its axis
  std::set<Value> inputs;       // anchors that it reads from memory
  std::string reason;           // see Step::reason
  bool has_tiles = false;
};

// The tasks come each after those that it reads, and so do the groups.
std::vector<Group> form_groups(const Function& function, std::span<const Task> tasks, const NodeMap<bool>& is_anchor,
                               const PassOptions& options);

}  // namespace ingot
