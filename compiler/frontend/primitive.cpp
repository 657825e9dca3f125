#include "compiler/frontend/primitive.h"

#include <algorithm>

namespace ingot::frontend {

bool Call::flag(size_t i) const {
  const std::optional<bool> known = known_truth(tracer.condition(arguments[i]));
  if (!known) throw Error("a flag must be known at compile time").hint("fix it with --bind");
  return *known;
}

std::vector<Size> Call::sizes(const Object& sequence) const {
  constexpr size_t most_axes = 32;
  std::vector<Size> sizes;
  for (const Object& item : items_of(tracer, sequence)) sizes.push_back(tracer.size(item));
  if (sizes.size() > most_axes) throw Error("a tensor can have {} axes, but this has {}", most_axes, sizes.size());
  return sizes;
}

Shape Call::shape(size_t i) const {
  Shape shape = sizes(arguments[i]);
  for (const Size& size : shape)
    tracer.check_bounds(tracer.holds(size), "a size cannot be negative, but got " + Message::of(size));
  return shape;
}

std::vector<Size> Call::one_for_each_axis(size_t i, int rank) const {
  std::vector<Size> given = sizes(arguments[i]);
  if (std::ssize(given) != rank)
    throw Error("{} numbers are needed, one for each axis, but got {}", rank, given.size());
  return given;
}

std::vector<int> Call::axes(size_t i, int rank) const {
  std::vector<int> axes;
  for (const Object& item : items_of(tracer, arguments[i])) {
    const int64_t axis = tracer.integer(item);
    if (axis < 0 || axis >= rank) throw Error("axis {} is out of range for a tensor of rank {}", axis, rank);
    if (std::ranges::count(axes, axis) > 0) throw Error("axis {} is given twice", axis);
    axes.push_back(static_cast<int>(axis));
  }
  return axes;
}

Op Call::combiner(size_t i) const {
  const std::optional<Op> op = find_op(to_text(arguments[i]));
  if (op != Op::Add && op != Op::Multiply && op != Op::Maximum && op != Op::Minimum) throw Error("no such reduction");
  return *op;
}

void define(Scope& scope, std::span<const Primitive> primitives) {
  for (const Primitive& primitive : primitives) {
    const auto run = [&primitive](Interpreter& interpreter, const Arguments& arguments) {
      if (arguments.positional.size() != primitive.arity || !arguments.keywords.empty())
        throw Error("{}() takes {} positional arguments and no keywords", primitive.name, primitive.arity);
      return primitive.run({interpreter, arguments.positional});
    };
    scope.names.emplace(primitive.name, Builtin{primitive.name, run});
  }
}

}  // namespace ingot::frontend
