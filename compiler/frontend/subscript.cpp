#include "compiler/frontend/subscript.h"

#include <algorithm>

#include "compiler/frontend/operators.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

struct Selection {
  Size start, step, length;
};

Size from_either_end(const Size& position, const Size& extent) { return position + extent * is_negative(position); }

// A start is clamped only at the end where that can leave something to select.
Selection select_slice(Tracer& tracer, const Slice& slice, const Size& extent) {
  const Objects& bounds = *slice.bounds;
  const auto bound = [&](int which, const Size& absent) {
    return bounds[which].is<None>() ? absent : from_either_end(tracer.bound(bounds[which]), extent);
  };
  const Size step = bounds[2].is<None>() ? 1 : tracer.bound(bounds[2]);
  tracer.check_bounds(tracer.condition(tracer.number(step)), Message::plain("a slice's step cannot be zero"));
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
  return from_either_end(position, extent);
}

void refuse_advanced_index(Tracer& tracer, const Object& index) {
  if (!index.is_numeric() && !index.is<Sequence>() && !index.is<Range>()) return;
  const Value x = tracer.value(index);
  if (x.dtype() == DType::Bool)
    throw Error("indexing by a mask gives a shape that depends on the values").hint("use np.where(mask, x, y)");
  if (is_integer(x.dtype()) && !tracer.is_immediate(x))
    throw Error("this version of Ingot cannot index by tensors").hint("integers, slices, None and ... are supported");
}

// The view that a basic index selects. It has rank 0 where every axis got an integer.
Tensor select_view(Tracer& tracer, const Tensor& tensor, Objects indices) {
  const Shape& shape = tensor.type().shape;
  const auto count = [&]<class T>(T) { return std::ranges::count_if(indices, &Object::is<T>); };
  const int64_t consumed = std::ssize(indices) - count(None()) - count(Ellipsis());
  if (count(Ellipsis()) > 1) throw Error("an index can have only one ellipsis");
  if (consumed > std::ssize(shape))
    throw Error("too many indices: {} has {} axes, but got {}", tensor.type(), shape.size(), consumed);
  auto rest = std::ranges::find_if(indices, &Object::is<Ellipsis>);
  if (rest != indices.end()) rest = indices.erase(rest);
  indices.insert(rest, shape.size() - consumed, Slice{std::make_shared<const Objects>(3)});

  Index starts;
  Index steps;
  Shape sliced;
  Shape result;
  for (const Object& index : indices) {
    if (index.is<None>()) {
      result.emplace_back(1);
      continue;
    }
    refuse_advanced_index(tracer, index);
    const Size& extent = shape[sliced.size()];
    const Message axis = Message::plain(text("axis {} of size ", sliced.size())) + Message::of(extent);
    const Selection selection = index.is<Slice>() ? select_slice(tracer, *index.get<Slice>(), extent)
                                                  : Selection{select_position(tracer, index, extent, axis), 1, 1};
    starts.push_back(selection.start);
    steps.push_back(selection.step);
    sliced.push_back(selection.length);
    if (index.is<Slice>()) result.push_back(selection.length);
  }
  const Tensor part = tensor.view(slice(tensor.read(), std::move(starts), std::move(steps), std::move(sliced)));
  return part.view(reshape(part.read(), std::move(result)));
}

Objects indices_of(const Object& index) {
  const auto* sequence = index.get<Sequence>();
  return sequence != nullptr && !sequence->is_list ? *sequence->items : Objects{index};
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

Object get_item(Tracer& tracer, const Object& container, const Object& index) {
  if (container.is<Tensor>() || (container.is<Number>() && container.get<Number>()->from_numpy)) {
    const Objects indices = indices_of(index);
    const Tensor view = select_view(tracer, tracer.tensor(container), indices);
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
  if (const auto* tensor = container.get<Tensor>()) {
    const Objects indices = indices_of(index);
    const auto is_mask = [](const Object& x) { return x.is<Tensor>() && x.get<Tensor>()->type().dtype == DType::Bool; };
    if (std::ranges::any_of(indices, is_mask))
      throw Error("this version of Ingot cannot write through a mask").hint("use x[...] = np.where(mask, value, x)");
    return write_tensor(tracer, select_view(tracer, *tensor, indices), item);
  }
  const auto* list = container.get<Sequence>();
  if (list == nullptr || !list->is_list) throw Error("the items of {} cannot be assigned", describe(container));
  tracer.require_unguarded();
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
    items.insert(items.erase(first, first + std::ssize(positions)), replacements.begin(), replacements.end());
    return check_sequence_length(std::ssize(items));
  }
  if (positions.size() != replacements.size())
    throw Error("this slice has {} items, but got {}", positions.size(), replacements.size());
  for (size_t i = 0; i < positions.size(); ++i) items[tracer.integer(positions[i])] = replacements[i];
}

void write_tensor(Tracer& tracer, const Tensor& target, const Object& item) {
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
  target.write(tracer.broadcast_to(tracer.convert(x, type.dtype), type.shape, message));
}

}  // namespace ingot::frontend
