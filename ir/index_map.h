// Views as arithmetic on indices.
#pragma once

#include "ir/graph.h"

namespace ingot {

// An index variable for each axis, named `prefix` and its position; 0 for an axis of size 1.
Index make_index(const Shape& shape, const std::string& prefix);
Shape with_size(Shape shape, int axis, const Size& size);
// A new one, at this position.
Shape with_axis(Shape shape, int axis, const Size& size);

std::vector<Size> dense_strides(const Shape& shape);
Size offset_of(const Index& index, const std::vector<Size>& strides);
inline Size flatten(const Index& index, const Shape& shape) { return offset_of(index, dense_strides(shape)); }
Index unflatten(const Size& position, const Shape& shape);

// The element at the same flat position in a tensor of another shape.
Index reshaped_index(const Index& index, const Shape& shape, const Shape& other);
// The position so far on, along an axis whose end joins its start.
Size wrapped(const Size& position, const Size& distance, const Size& extent);

// What an Extend adds to each end of its axis.
std::pair<Size, Size> margins_of(Value extended);
// After how many positions one that wraps or mirrors repeats itself.
Size period_of(Value extended);
// Whether the algebra may take a position to lie within an extent of 0, as it does a remainder.
bool may_divide_by_zero(const Size& position);

// The element of a view's operand that the view shows at `index`.
Index source_index(Value view, const Index& index);
// How far the arithmetic of that counts, for a Reshape.
Size flat_positions(Value reshape);

// The element of an Update's second operand that lands on `index`, if `is_inside` is not negative.
struct UpdatedPart {
  Index index;
  Size is_inside;
};
UpdatedPart updated_part(Value update, const Index& index);

// The only position of an index that depends on a counter, if it is `first + pace * counter`.
struct Motion {
  int axis;
  Size first, pace;
};
std::optional<Motion> motion_of(const Index& index, const Size& counter);
// The same for where a Slice or an Update begins, if its steps stay as they are.
std::optional<Motion> motion_of(Value window, const Size& counter);

// Of what a Slice reads or an Update writes, in tensors of one shape.
bool is_same_window(Value a, Value b);
bool lies_before(Value a, Value b, int axis);
// The tensor without its last few Updates to other places, such as the later parts of a concatenation.
Value beneath_other_writes(Value whole, Value window);

// The shape or index of a tensor that is gathered from or scattered into, given that of what is moved. `own` takes the
// place of all axes that stand for this one.
Index before_moving(Index moved, int rank, int axis, const Size& own);
// Whether indices of the shape `moved` suit a tensor of this shape.
bool can_index(const Shape& moved, const Shape& shape, int64_t axis);
// The shape whose axis the indices of a Gather or a Scatter count along. Fusion may let a Scatter's own differ.
const Shape& indexed_shape(Value node);
// Whether a Gather or a Scatter moves a single element of each line along its axis.
bool has_one_for_each_line(Value node);

// The shape of the axes that a reduction removes.
Shape reduced_shape(Value reduction);
// The element of a reduction's operand at `reduced` among those that make up `kept`.
Index operand_index(Value reduction, const Index& kept, const Index& reduced);

}  // namespace ingot
