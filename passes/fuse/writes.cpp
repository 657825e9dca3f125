#include "passes/fuse/writes.h"

#include <algorithm>

#include "ir/index_map.h"
#include "passes/fuse/anchors.h"

namespace ingot {
namespace {

// Whether the window shares a kernel with work along its rows, which the whole tensor could not.
bool follows_rows(Value window) {
  return std::ranges::any_of(rows_beneath(window), [&](Value node) {
    return node[0].shape() == window.shape() || node.shape() == window.shape();
  });
}

bool leaves_only_a_rim(Value update) {
  constexpr int64_t widest_rim = 16;
  return std::ranges::equal(update[1].shape(), update.shape(), [](const Size& window, const Size& whole) {
    const bool is_lesser_part = window != whole && provably_nonnegative(whole - 2 * window);
    return provably_nonnegative(window + widest_rim - whole) && !is_lesser_part;
  });
}

}  // namespace

std::vector<Write> writes_of(const Output& output) {
  // Each may take a launch. That is worth it even for many, if they are a vanishing part of the whole.
  constexpr size_t most_windows = 4;
  constexpr size_t most_thin_windows = 32;
  const auto limit_for = [](Value update) {
    return degree(update[1].type().count()) < degree(update.type().count()) ? most_thin_windows : most_windows;
  };
  std::vector<Write> writes;
  Value rest = output.value;
  for (; rest.op() == Op::Update && writes.size() < limit_for(rest); rest = rest[0]) {
    // Later steps can then read the whole in place. A stencil needs a second buffer anyway, and a loop can take turns
    // at two whole ones.
    if (leaves_only_a_rim(rest) && !follows_rows(rest[1])) break;
    Index index = make_index(rest[1].shape(), "i");
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = rest.attributes().starts[axis] + rest.attributes().steps[axis] * index[axis];
    writes.insert(writes.begin(), {rest[1], std::move(index)});
  }
  if (rest.op() == Op::Parameter && rest.attributes().parameter == output.parameter) return writes;
  return {{output.value, make_index(output.value.shape(), "i")}};
}

}  // namespace ingot
