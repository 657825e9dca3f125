// How numbers and nested sequences become arrays.
#include <algorithm>

#include "compiler/frontend/tracer.h"
#include "compiler/frontend/work.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

// The numbers and tensors in nested sequences, and the lengths of those sequences.
struct Nest {
  std::vector<int64_t> lengths;
  Objects leaves;
  Walk walk;

  void gather(const Object& object, size_t depth) {
    walk.visit(depth);
    const auto* sequence = object.get<Sequence>();
    if (sequence != nullptr && depth == lengths.size() && leaves.empty())
      lengths.push_back(std::ssize(*sequence->items));
    const bool is_even = sequence != nullptr ? depth < lengths.size() && lengths[depth] == std::ssize(*sequence->items)
                                             : depth == lengths.size();
    if (!is_even) throw Error("these nested sequences do not have the shape of an array");
    if (sequence == nullptr) return leaves.push_back(object);
    for (const Object& item : *sequence->items) gather(item, depth + 1);
  }
};

}  // namespace

Value Tracer::value(const Object& object) {
  if (const auto* number = object.get<Number>()) return number->value;
  if (const auto* tensor = object.get<Tensor>()) return tensor->read();
  if (const auto* sequence = object.get<Sequence>()) return from_sequence(*sequence->items);
  if (const auto* range = object.get<Range>())
    return iota(graph(), range->length()) * number(range->step).value + number(range->start).value;
  throw Error("a number or a tensor is needed here, not {}", describe(object));
}

Tensor Tracer::tensor(const Object& object) {
  if (const auto* tensor = object.get<Tensor>()) return *tensor;
  const Value x = value(object);
  if (x.type().origin != Origin::Weak) return Tensor(x);
  return Tensor(
      convert(x, default_dtype(x.dtype(), graph().default_float()), is_immediate(x) ? Origin::Sizes : Origin::Data));
}

Value Tracer::from_sequence(const Objects& items) {
  Nest nest;
  nest.gather(make_tuple(items), 0);
  spend_work(2 * nest.leaves.size());
  std::vector<Value> parts;
  parts.reserve(nest.leaves.size());
  for (const Object& leaf : nest.leaves) parts.push_back(value(leaf));
  // The empty tensor makes the result one, and gives an empty list its type.
  std::vector<Type> types = types_of(parts);
  types.push_back({parts.empty() ? graph().default_float() : DType::Bool, {}, Origin::Sizes});
  const Type common = working_type(Op::Add, types, graph().default_float());

  if (std::ranges::all_of(parts, [](Value part) { return literal_of(part) != nullptr; })) {
    Array array = Array::zeros(common.evaluated_dtype(), nest.lengths);
    for (size_t i = 0; i < parts.size(); ++i) {
      check_fits(parts[i], common.dtype);
      array.set(static_cast<int64_t>(i), *literal_of(parts[i]));
    }
    return embedded_array(graph(), std::make_shared<const Array>(std::move(array)), common.dtype, common.origin);
  }

  const Shape& part_shape = parts[0].shape();
  Shape stacked_shape = part_shape;
  stacked_shape.insert(stacked_shape.begin(), std::ssize(parts));
  Value stacked = broadcast(constant(graph(), Integer{0}, common.dtype, common.origin), stacked_shape);
  Index starts(stacked_shape.size(), 0);
  stacked_shape[0] = 1;
  for (const Value part : parts) {
    const Message message = "the parts of an array need one shape, but got " + spell_shape(part_shape) + " and " +
                            spell_shape(part.shape());
    if (part.rank() != parts[0].rank()) throw Error("{}", message);
    for (int axis = 0; axis < part.rank(); ++axis) agree(part.shape()[axis], part_shape[axis], message);
    stacked = update(stacked, reshape(convert(part, common.dtype, common.origin), stacked_shape), starts,
                     Index(starts.size(), 1));
    starts[0] = starts[0] + 1;
  }
  Shape shape(nest.lengths.begin(), nest.lengths.end());
  shape.insert(shape.end(), part_shape.begin(), part_shape.end());
  return reshape(stacked, std::move(shape));
}

}  // namespace ingot::frontend
