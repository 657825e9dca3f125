#include "passes/differentiate/frames.h"

#include <numeric>

#include "ir/build.h"
#include "ir/index_map.h"

namespace ingot::derivatives {
namespace {

struct Hops {
  Size start, step, count;
};

// Element [i, j] of this axis and a new next one is x[i + j].
Value windows_along(Value x, int axis, const Size& width, const Size& count) {
  const Value repeated = broadcast(reshape(x, with_axis(x.shape(), axis, 1)), with_axis(x.shape(), axis, width));
  return shear(repeated, axis, 0, 1, count);
}

// Null, unless they are such windows.
Value beneath_windows(Value windows) {
  if (windows.op() != Op::Shear || windows[0].op() != Op::Broadcast || windows[0][0].op() != Op::Reshape) return {};
  const int axis = windows.attributes().axes[0];
  const Value x = windows[0][0][0];
  const bool are_plain = x.rank() + 1 == windows.rank() && windows[0][0].shape() == with_axis(x.shape(), axis, 1) &&
                         windows[0].shape() == with_axis(x.shape(), axis, windows.shape()[axis]) &&
                         windows.attributes().starts[0] == 0 && windows.attributes().steps[0] == 1;
  return are_plain ? x : Value();
}

// With x in blocks of a hop, a frame is the beginning of a window of a few blocks.
Value frames_along(Value x, int axis, const Size& width, const Hops& hops) {
  const Size hop = max(max(hops.step, -hops.step), 1);
  const Size backwards = is_negative(hops.step);
  const Size last = max(hops.count - 1, 0);
  const Size first = max(hops.start - backwards * last * hop, 0);
  const Size span = max(ceil_divide(width, hop), 1);
  const Size blocks = hops.count + span - 1;
  const Value taken = stretch(x, axis, first, min(max(x.shape()[axis] - first, 0), blocks * hop));
  const Value in_blocks =
      reshape(framed(taken, axis, 0, blocks * hop), with_axis(with_size(x.shape(), axis, hop), axis, blocks));
  std::vector<int> order(x.rank() + 2);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis + 1], order[axis + 2]);
  const Value frames = reshape(transpose(windows_along(in_blocks, axis, span, hops.count), order),
                               with_axis(with_size(x.shape(), axis, hops.count), axis, span * hop));
  return stretch(stretch(frames, axis, 0, width), axis + 1, backwards * last, hops.count, 1 - 2 * backwards);
}

// Null, unless the axis counts windows.
Value hopping(Value v, int axis, const Hops& hops) {
  const Attributes& attributes = v.attributes();
  if (v.op() == Op::Transpose) {
    const Value inner = hopping(v[0], attributes.axes[axis], hops);
    return inner ? transpose(inner, attributes.axes) : inner;
  }
  if (v.op() == Op::Slice && attributes.steps[axis] == 1) {
    const Value inner = hopping(v[0], axis, {hops.start + attributes.starts[axis], hops.step, hops.count});
    return inner ? slice(inner, with_size(attributes.starts, axis, 0), attributes.steps,
                         with_size(v.shape(), axis, hops.count))
                 : inner;
  }
  const Value x = beneath_windows(v);
  if (!x || axis == attributes.axes[0]) return {};
  const int taps = attributes.axes[0];
  if (axis == taps + 1) return frames_along(x, taps, v.shape()[taps], hops);
  const Value inner = hopping(x, axis > taps ? axis - 1 : axis, hops);
  return inner ? windows_along(inner, taps, v.shape()[taps], v.shape()[taps + 1]) : inner;
}

}  // namespace

// The windows of earlier axes lie beneath those of later ones.
Value slice_of_windows(Value slice, Value windows) {
  Index starts = slice.attributes().starts;
  Index steps = slice.attributes().steps;
  for (int axis = 0; axis < slice.rank(); ++axis) {
    if (steps[axis] == 1 || steps[axis] == -1) continue;
    const Value fewer = hopping(windows, axis, {starts[axis], steps[axis], slice.shape()[axis]});
    if (!fewer) continue;
    windows = fewer;
    starts[axis] = 0;
    steps[axis] = 1;
  }
  return steps != slice.attributes().steps ? ingot::slice(windows, starts, steps, slice.shape()) : Value();
}

}  // namespace ingot::derivatives
