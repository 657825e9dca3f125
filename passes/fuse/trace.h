// What fusion knows of each task before it puts any together.
#pragma once

#include "ir/tile.h"

namespace ingot {

// An anchor to compute, or an output or an assertion to copy from elsewhere.
struct Task {
  Value node;
  std::optional<int> copy_to;  // a buffer
  bool is_assertion = false;

  // Whether it belongs to a step of its own kind, and to no kernel.
  bool is_call() const;
  // Whether only a kernel with tiles can do it.
  bool needs_tiles() const { return !copy_to && !is_call() && kind(node.op()) >= OpKind::Routine; }
  bool is_scan() const;
  bool is_scatter() const { return !copy_to && node.op() == Op::Scatter; }
  bool is_search() const { return !copy_to && node.op() == Op::Search; }
  // Whether it joins no earlier task's kernel.
  bool begins_kernel() const { return is_scan() || is_scatter(); }
};

struct Read {
  Value anchor;
  Index index;
  bool is_indirect = false;
};

struct OpCount {
  size_t all = 0;
  size_t of_components = 0;  // which differ along a short axis

  OpCount operator+(const OpCount& more) const { return {all + more.all, of_components + more.of_components}; }
  size_t unrolled(size_t components) const { return all + (components - 1) * of_components; }
};

// A task as a step of its own.
struct Trace {
  Task task;
  Index index, reduced;
  std::vector<TileAxis> axes;
  std::vector<Read> reads;
  OpCount ops;
  int cost = 0;  // of its elementwise work, at one point
  bool has_binds = false;
};

Trace trace_alone(const Task& task, const NodeMap<bool>& is_anchor);
// Of a task for a kernel without tiles. A buffer has the id of its node for a number.
TileProgram program_alone(const Task& task, const NodeMap<bool>& is_anchor);

}  // namespace ingot
