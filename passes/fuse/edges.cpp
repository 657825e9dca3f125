#include "passes/fuse/edges.h"

#include <algorithm>

#include "ir/index_map.h"

namespace ingot {
namespace {

// The only axis that a window does not span, if it has one index there.
std::optional<int> thin_axis(const Shape& window, const Shape& whole) {
  const auto own = std::ranges::mismatch(window, whole).in1;
  const auto axis = own - window.begin();
  const bool is_only = own != window.end() && *own == 1 && std::equal(own + 1, window.end(), whole.begin() + axis + 1);
  return is_only ? std::optional(static_cast<int>(axis)) : std::nullopt;
}

bool goes_forwards(Value node) { return std::ranges::count(node.attributes().steps, Size(1)) == node.rank(); }

}  // namespace

bool copies_to_edge(Value node) {
  if (node.op() != Op::Update || node[1].op() != Op::Slice ||
      beneath_other_writes(node[1][0], node[1]) != beneath_other_writes(node[0], node[1]))
    return false;
  const std::optional<int> axis = thin_axis(node[1].shape(), node.shape());
  if (!axis || !goes_forwards(node) || !goes_forwards(node[1])) return false;
  const Size& start = node.attributes().starts[*axis];
  return start == 0 || start == node.shape()[*axis] - 1;
}

std::optional<int> axis_of_far_copy(Value node) {
  if (node.op() == Op::Extend && node.attributes().extension != Extension::Wrap) return node.attributes().axes[0];
  if (!copies_to_edge(node)) return std::nullopt;
  const int axis = *thin_axis(node[1].shape(), node.shape());
  const Size& edge = node.attributes().starts[axis];
  const Size& source = node[1].attributes().starts[axis];
  return source == (edge == 0 ? 1 : edge - 1) ? std::nullopt : std::optional(axis);
}

Index index_beneath_edge(Value update, Index index) {
  const int axis = *thin_axis(update[1].shape(), update.shape());
  const Size& edge = update.attributes().starts[axis];
  const Size& source = update[1].attributes().starts[axis];
  Size& position = index[axis];
  if (axis_of_far_copy(update))
    position = position + (source - edge) * max(edge == 0 ? 1 - position : position + 1 - edge, 0);
  else
    position = edge == 0 ? max(position, source) : min(position, source);
  return index;
}

}  // namespace ingot
