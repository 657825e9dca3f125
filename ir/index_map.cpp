#include "ir/index_map.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace ingot {
namespace {

struct Reshaped {
  Index index;
  Size flat_positions;
};

// Axes that both shapes have, at either end, keep their indices; the rest go through a flat position.
Reshaped reshaped(Index index, Shape shape, const Shape& source) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1) continue;
    shape.erase(shape.begin() + axis);
    index.erase(index.begin() + axis);
  }
  Index result(source.size());
  size_t first = 0;
  size_t end = source.size();
  for (; first < end && (source[first] == 1 || (!shape.empty() && source[first] == shape.front())); ++first) {
    if (source[first] == 1) continue;
    result[first] = index.front();
    index.erase(index.begin());
    shape.erase(shape.begin());
  }
  for (; first < end && (source[end - 1] == 1 || (!shape.empty() && source[end - 1] == shape.back())); --end) {
    if (source[end - 1] == 1) continue;
    result[end - 1] = index.back();
    index.pop_back();
    shape.pop_back();
  }
  std::ranges::copy(unflatten(flatten(index, shape), Shape(source.begin() + first, source.begin() + end)),
                    result.begin() + first);
  return {result, product(shape)};
}

// An index that exists shows that its extent is not 0.
bool has_positive_divisor(const Atom& division) {
  const Size& divisor = division.operands[1];
  const auto is_below = [&](const Term& term) {
    return term.factors.size() == 1 && term.factors[0]->kind == Atom::Kind::Index &&
           provably_within(Size(term.factors[0]), divisor);
  };
  return divisor.bounds().low > 0 || std::ranges::any_of(division.operands[0].terms(), is_below);
}

Size position_beneath(Value extended, const Size& position) {
  const Attributes& attributes = extended.attributes();
  const Size& before = attributes.starts[0];
  if (attributes.extension == Extension::Edge)
    return min(max(position - before, 0), extended[0].shape()[attributes.axes[0]] - 1);
  const Size period = period_of(extended);
  Size phase = remainder(position + remainder(-before, period), period);
  if (attributes.extension == Extension::Wrap) return phase;
  return min(phase, period - phase - (attributes.extension == Extension::Symmetric ? 1 : 0));
}

const Shape& window_shape(Value window) { return (window.op() == Op::Update ? window[1] : window).shape(); }

}  // namespace

Index make_index(const Shape& shape, const std::string& prefix) {
  Index index;
  for (const Size& extent : shape)
    index.push_back(extent == 1 ? 0 : Size::index(prefix + std::to_string(index.size()), extent));
  return index;
}

Shape with_axis(Shape shape, int axis, const Size& size) {
  shape.insert(shape.begin() + axis, size);
  return shape;
}

Shape with_size(Shape shape, int axis, const Size& size) {
  shape[axis] = size;
  return shape;
}

std::vector<Size> dense_strides(const Shape& shape) {
  std::vector<Size> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Size offset_of(const Index& index, const std::vector<Size>& strides) {
  Size offset;
  for (size_t axis = 0; axis < index.size(); ++axis) offset = offset + index[axis] * strides[axis];
  return recombine(offset);
}

Index unflatten(const Size& position, const Shape& shape) {
  Index index(shape.size());
  Size rest = position;
  for (size_t axis = shape.size(); axis-- > 1;) {
    index[axis] = remainder(rest, shape[axis]);
    rest = floor_divide(rest, shape[axis]);
  }
  if (!shape.empty()) index[0] = rest;
  return index;
}

Index reshaped_index(const Index& index, const Shape& shape, const Shape& other) {
  return reshaped(index, shape, other).index;
}

// Constant distances are added up, so that a roll can undo another.
Size wrapped(const Size& position, const Size& distance, const Size& extent) {
  if (distance == 0) return position;
  const auto unwrapped = [&](const Size& size) {
    const Atom* atom = size.atom();
    return atom != nullptr && atom->kind == Atom::Kind::Remainder && atom->operands[1] == extent ? atom->operands[0]
                                                                                                 : size;
  };
  const Size earlier = unwrapped(position);
  std::vector<Term> fixed;
  std::ranges::copy_if(earlier.terms(), std::back_inserter(fixed),
                       [](const Term& term) { return !Size({term}).varies(); });
  const Size offset(std::move(fixed));
  const auto is_modest = [](const Size& size) { return size.constant() && std::in_range<int32_t>(*size.constant()); };
  if (earlier == position || !is_modest(distance) || !is_modest(unwrapped(offset)))
    return remainder(position + remainder(distance, extent), extent);
  return remainder(earlier - offset + remainder(unwrapped(offset) + distance, extent), extent);
}

std::pair<Size, Size> margins_of(Value extended) {
  const int axis = extended.attributes().axes[0];
  const Size& before = extended.attributes().starts[0];
  return {before, extended.shape()[axis] - before - extended[0].shape()[axis]};
}

Size period_of(Value extended) {
  const Extension extension = extended.attributes().extension;
  const Size& extent = extended[0].shape()[extended.attributes().axes[0]];
  if (extension == Extension::Wrap) return extent;
  return extent + max(extent - (extension == Extension::Reflect ? 2 : 0), 0);
}

bool may_divide_by_zero(const Size& position) {
  const auto in_atom = [](const AtomPtr& atom) {
    if (!atom->varies || atom->kind == Atom::Kind::Index) return false;
    return (atom->kind == Atom::Kind::Remainder && !has_positive_divisor(*atom)) ||
           std::ranges::any_of(atom->operands, may_divide_by_zero);
  };
  return std::ranges::any_of(position.terms(),
                             [&](const Term& term) { return std::ranges::any_of(term.factors, in_atom); });
}

Index source_index(Value view, const Index& index) {
  const Shape& source = view[0].shape();
  const Attributes& attributes = view.attributes();
  if (view.op() == Op::Copy) return index;
  if (view.op() == Op::Reshape) return reshaped_index(index, view.shape(), source);
  if (view.op() == Op::Shear) {
    Index moved = index;
    const int axis = attributes.axes[0];
    moved[axis + 1] = attributes.starts[0] + attributes.steps[0] * index[axis] + index[axis + 1];
    return moved;
  }
  if (view.op() == Op::Roll || view.op() == Op::Extend) {
    const int axis = attributes.axes[0];
    return with_size(index, axis,
                     view.op() == Op::Roll ? wrapped(index[axis], attributes.starts[0], source[axis])
                                           : position_beneath(view, index[axis]));
  }
  Index result(source.size());
  for (size_t axis = 0; axis < source.size(); ++axis) {
    if (view.op() == Op::Transpose) result[attributes.axes[axis]] = index[axis];
    if (view.op() == Op::Slice) result[axis] = attributes.starts[axis] + attributes.steps[axis] * index[axis];
    if (view.op() == Op::Broadcast && source[axis] != 1) result[axis] = index[axis + index.size() - source.size()];
  }
  return result;
}

Size flat_positions(Value reshape) {
  return reshaped(Index(reshape.shape().size()), reshape.shape(), reshape[0].shape()).flat_positions;
}

UpdatedPart updated_part(Value update, const Index& index) {
  UpdatedPart part{.is_inside = 0};
  const auto require = [&](const Size& nonnegative) {
    if (!provably_nonnegative(nonnegative)) part.is_inside = min(part.is_inside, nonnegative);
  };
  for (size_t axis = 0; axis < index.size(); ++axis) {
    const Size& length = update[1].shape()[axis];
    const Size& step = update.attributes().steps[axis];
    const Size distance = index[axis] - update.attributes().starts[axis];
    const Size position = floor_divide(distance, step);
    require(position);
    require(length - 1 - position);
    require(remainder(distance, step));
    require(-remainder(distance, step));
    part.index.push_back(length == 1 ? 0 : position);
  }
  return part;
}

std::optional<Motion> motion_of(const Index& index, const Size& counter) {
  const auto counts = [&](const Size& size) { return depends_on(size, counter); };
  if (std::ranges::count_if(index, counts) != 1) return std::nullopt;
  const auto position = std::ranges::find_if(index, counts);
  const Size first = substitute(*position, Index{counter}, Index{0});
  const Size pace = substitute(*position, Index{counter}, Index{1}) - first;
  if (*position != first + pace * counter) return std::nullopt;
  return Motion{static_cast<int>(position - index.begin()), first, pace};
}

std::optional<Motion> motion_of(Value window, const Size& counter) {
  const auto counts = [&](const Size& size) { return depends_on(size, counter); };
  if (std::ranges::any_of(window.attributes().steps, counts)) return std::nullopt;
  return motion_of(window.attributes().starts, counter);
}

bool is_same_window(Value a, Value b) {
  return window_shape(a) == window_shape(b) && a.attributes().starts == b.attributes().starts &&
         a.attributes().steps == b.attributes().steps;
}

bool lies_before(Value a, Value b, int axis) {
  const Size gap = b.attributes().starts[axis] - a.attributes().starts[axis] - window_shape(a)[axis];
  return a.attributes().steps[axis] == 1 && b.attributes().steps[axis] == 1 && gap.bounds().low >= 0;
}

Value beneath_other_writes(Value whole, Value window) {
  constexpr int most_writes = 16;
  const auto parts_them = [&](int axis) {
    return lies_before(window, whole, axis) || lies_before(whole, window, axis);
  };
  for (int passed = 0; passed < most_writes && whole.op() == Op::Update; ++passed, whole = whole[0])
    if (std::ranges::none_of(std::views::iota(0, whole.rank()), parts_them)) break;
  return whole;
}

Index before_moving(Index moved, int rank, int axis, const Size& own) {
  moved.erase(moved.begin() + axis, moved.end() - (rank - axis));
  return with_size(std::move(moved), axis, own);
}

bool can_index(const Shape& moved, const Shape& shape, int64_t axis) {
  const auto rank = static_cast<int>(shape.size());
  return axis >= 0 && axis < rank && std::ssize(moved) >= rank &&
         before_moving(moved, rank, static_cast<int>(axis), shape[axis]) == shape;
}

const Shape& indexed_shape(Value node) {
  return node.attributes().sizes.empty() ? node[0].shape() : node.attributes().sizes;
}

bool has_one_for_each_line(Value node) {
  return node[1].shape() == with_size(node[0].shape(), node.attributes().axes[0], 1);
}

Shape reduced_shape(Value reduction) {
  Shape shape;
  for (const int axis : reduction.attributes().axes) shape.push_back(reduction[0].shape()[axis]);
  return shape;
}

Index operand_index(Value reduction, const Index& kept, const Index& reduced) {
  Index index = kept;
  for (size_t i = 0; i < reduced.size(); ++i) index.insert(index.begin() + reduction.attributes().axes[i], reduced[i]);
  return index;
}

}  // namespace ingot
