#include "compiler/frontend/subscript.h"

#include <algorithm>

#include "compiler/frontend/operators.h"
#include "compiler/frontend/window.h"
#include "compiler/frontend/work.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

struct Selection {
  Size start, step, length;
};

// The tracer also knows how far a loop's counter goes.
Size from_either_end(const Tracer& tracer, const Size& position, const Size& extent) {
  const Size is_from_end = is_negative(position);
  return !is_from_end.constant() && known_truth(tracer.holds(position)) == true ? position
                                                                                : position + extent * is_from_end;
}

Size step_of(Tracer& tracer, const Slice& slice) {
  const Object& given = (*slice.bounds)[2];
  Size step = given.is<None>() ? 1 : tracer.bound(given);
  tracer.check_bounds(tracer.condition(tracer.number(step)), Message::plain("a slice's step cannot be zero"));
  return step;
}

// A start is clamped only at the end where that can leave something to select.
Selection select_slice(Tracer& tracer, const Slice& slice, const Size& extent) {
  constexpr size_t steps_for_the_algebra = 80;
  spend_work(steps_for_the_algebra);
  const Objects& bounds = *slice.bounds;
  const auto bound = [&](int which, const Size& absent) {
    return bounds[which].is<None>() ? absent : from_either_end(tracer, tracer.bound(bounds[which]), extent);
  };
  const Size step = step_of(tracer, slice);
  const Size backwards = is_negative(step);
  const auto directed = [&](const Size& rising, const Size& falling) {
    return (1 - backwards) * rising + backwards * falling;
  };
  const Size start = directed(max(bound(0, 0), 0), min(bound(0, extent - 1), extent - 1));
  const Size stop = directed(min(bound(1, extent), extent), max(bound(1, -1), -1));
  return {tracer.abbreviate(start), step, tracer.abbreviate(Range{start, stop, step}.length())};
}

Size select_position(Tracer& tracer, const Object& index, const Size& extent, const Message& what) {
  const Size position = tracer.size(index);
  const Message message = "index " + Message::of(position) + " is out of range for " + what;
  if (!provably_nonnegative(-position - 1)) tracer.check_bounds(tracer.holds(extent - 1 - position), message);
  tracer.check_bounds(tracer.holds(extent + position), message);
  return from_either_end(tracer, position, extent);
}

Objects indices_of(const Object& index) {
  const auto* sequence = index.get<Sequence>();
  return sequence != nullptr && !sequence->is_list ? *sequence->items : Objects{index};
}

// The value of an index that is an integer array or a mask, and otherwise null.
Value array_in(Tracer& tracer, const Object& index) {
  if (!index.is_numeric() && !index.is<Sequence>() && !index.is<Range>()) return {};
  const Value x = tracer.value(index);
  if (x.dtype() == DType::Bool) return x;
  if (x.rank() == 0) return {};
  if (index.is<Sequence>() && x.type().count() == 0) return cast(x, DType::I64, x.type().origin);
  if (!is_integer(x.dtype()))
    throw Error("an index needs integers or a mask, not {}", x.type()).hint("use .astype(int)");
  return x;
}

int axes_taken_by(Tracer& tracer, const Object& index) {
  if (index.is<None>() || index.is<Ellipsis>()) return 0;
  const Value array = array_in(tracer, index);
  return array && array.dtype() == DType::Bool ? array.rank() : 1;
}

// Collects what each index does to its axis.
class BasicView {
 public:
  BasicView(Tracer& tracer, Tensor tensor) : tracer_(tracer), tensor_(std::move(tensor)) {}

  int rank() const { return static_cast<int>(result_.size()); }
  void add_axis() { result_.emplace_back(1); }

  void keep_axes(int64_t count) {
    for (; count > 0; --count) {
      result_.push_back(extent());
      select({0, 1, extent()});
    }
  }

  void take_position(const Object& index) {
    if (is_device_integer(tracer_, index))
      select(window_at(tracer_, tracer_.value(index), extent(), axis_name()), {0, 1, 1});
    else
      select({select_position(tracer_, index, extent(), axis_name()), 1, 1});
  }

  void take_slice(const Slice& slice) {
    const Objects& bounds = *slice.bounds;
    if (!is_device_integer(tracer_, bounds[0]) && !is_device_integer(tracer_, bounds[1])) {
      select(select_slice(tracer_, slice, extent()));
      return result_.push_back(outer_.back().length);
    }
    const Size step = step_of(tracer_, slice);
    const Window window = window_around(tracer_, slice, step, extent(), axis_name());
    select(window, {is_negative(step) * (window.length - 1), step, window.count});
    result_.push_back(window.count);
  }

  // What the host knows comes first, so that a write through a window passes over as little as possible.
  Tensor finish() const {
    Tensor view = narrowed(tensor_, outer_);
    for (const auto& [axis, window] : windows_) view = view_window(view, axis, window);
    view = narrowed(view, inner_);
    return view.view(reshape(view.read(), result_));
  }

 private:
  static Tensor narrowed(const Tensor& tensor, const std::vector<Selection>& selections) {
    Index starts;
    Index steps;
    Shape lengths;
    for (const auto& [start, step, length] : selections) {
      starts.push_back(start);
      steps.push_back(step);
      lengths.push_back(length);
    }
    return tensor.view(slice(tensor.read(), std::move(starts), std::move(steps), std::move(lengths)));
  }

  int axis() const { return static_cast<int>(outer_.size()); }
  const Size& extent() const { return tensor_.type().shape[axis()]; }
  Message axis_name() const { return Message::plain(text("axis {} of size ", axis())) + Message::of(extent()); }

  void select(const Selection& selection) {
    outer_.push_back(selection);
    inner_.push_back({0, 1, selection.length});
  }

  void select(const Window& window, const Selection& within) {
    windows_.emplace_back(axis(), window);
    outer_.push_back({0, 1, extent()});
    inner_.push_back(within);
  }

  Tracer& tracer_;
  Tensor tensor_;
  std::vector<Selection> outer_, inner_;  // of the tensor, and of its windows
  std::vector<std::pair<int, Window>> windows_;
  Shape result_;
};

// Beside arrays, NumPy counts integers as arrays too.
bool arrays_stand_together(const Objects& indices) {
  const auto separates = [](const Object& x) { return x.is<Slice>() || x.is<None>() || x.is<Ellipsis>(); };
  const auto first = std::ranges::find_if_not(indices, separates);
  return std::all_of(std::find_if(first, indices.end(), separates), indices.end(), separates);
}

Tensor with_axes_first(const Tensor& tensor, std::vector<int> axes) {
  for (int axis = 0; axis < tensor.type().rank(); ++axis)
    if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
  return tensor.view(transpose(tensor.read(), std::move(axes)));
}

size_t sequence_position(Tracer& tracer, const Objects& items, const Object& index) {
  const Object known = tracer.number(Size(tracer.integer(index)));
  const int64_t length = std::ssize(items);
  return *select_position(tracer, known, length, Message::plain(text("{} items", length))).constant();
}

Range sequence_positions(Tracer& tracer, const Objects& items, const Slice& slice) {
  for (const Object& bound : *slice.bounds)
    if (!bound.is<None>()) tracer.integer(bound);
  const Selection selection = select_slice(tracer, slice, std::ssize(items));
  return {selection.start, selection.start + selection.step * selection.length, selection.step};
}

}  // namespace

Indexed apply_basic_indices(Tracer& tracer, const Tensor& tensor, const Object& index) {
  const Objects indices = indices_of(index);
  const int rank = tensor.type().rank();
  int64_t taken = 0;
  for (const Object& part : indices) taken += axes_taken_by(tracer, part);
  const auto ellipses = std::ranges::count_if(indices, &Object::is<Ellipsis>);
  if (ellipses > 1) throw Error("an index can have only one ellipsis");
  if (taken > rank) throw Error("too many indices: {} has {} axes, but got {}", tensor.type(), rank, taken);

  BasicView view(tracer, tensor);
  Indexed indexed{tensor};
  std::vector<int> array_axes;
  for (const Object& part : indices) {
    if (const Value array = array_in(tracer, part)) {
      if (indexed.arrays.empty()) indexed.axis = view.rank();
      indexed.arrays.emplace_back(Tensor(array));
      indexed.is_masked |= array.dtype() == DType::Bool;
      for (int left = axes_taken_by(tracer, part); left > 0; --left) {
        array_axes.push_back(view.rank());
        view.keep_axes(1);
      }
    } else if (const auto* slice = part.get<Slice>()) {
      view.take_slice(*slice);
    } else if (part.is<Ellipsis>()) {
      view.keep_axes(rank - taken);
    } else if (part.is<None>()) {
      view.add_axis();
    } else {
      view.take_position(part);
    }
  }
  if (ellipses == 0) view.keep_axes(rank - taken);
  if (indexed.is_masked && indexed.arrays.size() > 1)
    throw Error("beside another index array, a mask gives a shape that depends on the values")
        .hint("use one mask over all of these axes, or np.where");
  indexed.view = view.finish();
  if (!arrays_stand_together(indices)) {
    indexed.view = with_axes_first(indexed.view, std::move(array_axes));
    indexed.axis = 0;
  }
  return indexed;
}

bool is_advanced(Tracer& tracer, const Object& index) {
  return std::ranges::any_of(indices_of(index), [&](const Object& part) {
    const auto* tensor = part.get<Tensor>();
    return (tensor != nullptr && !tensor->is_scalar()) || array_in(tracer, part);
  });
}

Object get_item(Tracer& tracer, const Object& container, const Object& index) {
  if (container.is<Tensor>() || (container.is<Number>() && container.get<Number>()->from_numpy)) {
    const Objects indices = indices_of(index);
    const Tensor view = apply_basic_indices(tracer, tracer.tensor(container), index).view;
    const bool is_element = view.type().rank() == 0 && std::ranges::none_of(indices, &Object::is<Ellipsis>);
    return is_element ? Tensor::computed(view.read()) : view;
  }
  if (!container.is<Sequence>() && !container.is<Range>()) throw Error("{} cannot be indexed", describe(container));
  const auto* sequence = container.get<Sequence>();
  const auto items = sequence != nullptr ? sequence->items : std::make_shared<Objects>(items_of(tracer, container));
  if (!index.is<Slice>()) return (*items)[sequence_position(tracer, *items, index)];
  Objects chosen = items_of(tracer, sequence_positions(tracer, *items, *index.get<Slice>()));
  for (Object& item : chosen) item = (*items)[tracer.integer(item)];
  return sequence != nullptr && sequence->is_list ? make_list(std::move(chosen)) : make_tuple(std::move(chosen));
}

void set_item(Tracer& tracer, const Object& container, const Object& index, const Object& item) {
  if (const auto* tensor = container.get<Tensor>())
    return write_tensor(tracer, apply_basic_indices(tracer, *tensor, index).view, item);
  const auto* list = container.get<Sequence>();
  if (list == nullptr || !list->is_list) throw Error("the items of {} cannot be assigned", describe(container));
  tracer.require_unguarded();
  tracer.list_copies().check_change(*list);
  tracer.changed_lists().note(*list);
  Objects& items = *list->items;
  if (!index.is<Slice>()) {
    items[sequence_position(tracer, items, index)] = item;
    return;
  }
  const Range range = sequence_positions(tracer, items, *index.get<Slice>());
  const Objects positions = items_of(tracer, range);
  const Objects replacements = items_of(tracer, item);
  if (range.step == 1) {
    const auto first = items.begin() + std::min(*range.start.constant(), std::ssize(items));
    spend_work(static_cast<size_t>(items.end() - first) / 8);
    items.insert(items.erase(first, first + std::ssize(positions)), replacements.begin(), replacements.end());
    return check_sequence_length(std::ssize(items));
  }
  if (positions.size() != replacements.size())
    throw Error("this slice has {} items, but got {}", positions.size(), replacements.size());
  for (size_t i = 0; i < positions.size(); ++i) items[tracer.integer(positions[i])] = replacements[i];
}

void write_tensor(Tracer& tracer, const Tensor& target, const Object& item) {
  constexpr size_t steps_for_a_write = 60;
  spend_work(steps_for_a_write);
  tracer.require_unguarded();
  const Type& type = target.type();
  Value x = tracer.value(item);
  // A write does not move its target, so a result is not on the host for having been filled from there.
  while (x.op() == Op::Transfer && x.place() == Place::Host) x = x[0];
  if (is_complex(x.dtype()) && !is_complex(type.dtype) && type.dtype != DType::Bool)
    throw Error("writing {} to {} would drop the imaginary part", x.type(), type).hint("write its .real");
  const Message message =
      "cannot write the shape " + spell_shape(x.shape()) + " into the shape " + spell_shape(type.shape);
  while (x.rank() > type.rank() && x.shape()[0] == 1) x = reshape(x, Shape(x.shape().begin() + 1, x.shape().end()));
  target.write(tracer.function(), tracer.broadcast_to(tracer.convert(x, type.dtype), type.shape, message));
}

}  // namespace ingot::frontend
