#include "compiler/frontend/patch.h"

#include "ir/build.h"

namespace ingot::frontend {

bool Patch::try_passing(Value view) {
  const Attributes& attributes = view.attributes();
  if (view.op() == Op::Slice) {
    for (int axis = 0; axis < view.rank(); ++axis) {
      starts_[axis] = attributes.starts[axis] + attributes.steps[axis] * starts_[axis];
      steps_[axis] = attributes.steps[axis] * steps_[axis];
    }
    return true;
  }
  if (view.op() != Op::Transpose) return view.op() == Op::Reshape && try_passing_reshape(view);
  const Patch turned = *this;
  for (int axis = 0; axis < view.rank(); ++axis) {
    starts_[attributes.axes[axis]] = turned.starts_[axis];
    steps_[attributes.axes[axis]] = turned.steps_[axis];
  }
  values_ = undo_transpose(values_, attributes.axes);
  return true;
}

// Only one that adds or drops axes of one element, and the patch must have that element.
bool Patch::try_passing_reshape(Value view) {
  Patch passed(view[0]);
  Shape shape = view[0].shape();
  int theirs = 0;
  for (int own = 0; own < view.rank(); ++own) {
    if (view.shape()[own] == 1 && values_.shape()[own] == 1) continue;
    while (theirs < view[0].rank() && shape[theirs] == 1) ++theirs;
    if (theirs == view[0].rank() || shape[theirs] != view.shape()[own]) return false;
    passed.starts_[theirs] = starts_[own];
    passed.steps_[theirs] = steps_[own];
    shape[theirs++] = values_.shape()[own];
  }
  if (product(std::span(shape).subspan(theirs)) != 1) return false;
  passed.values_ = reshape(values_, std::move(shape));
  *this = std::move(passed);
  return true;
}

Value Patch::applied_to(Value whole) const { return update(whole, values_, starts_, steps_); }

}  // namespace ingot::frontend
