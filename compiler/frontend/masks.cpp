#include "compiler/frontend/masks.h"

#include <algorithm>

#include "ir/build.h"
#include "ir/index_map.h"

namespace ingot::frontend {
namespace {

Value mask_of(Tracer& tracer, const Indexed& indexed) { return cast(tracer.value(indexed.arrays[0]), DType::Bool); }

// The indexed tensor with the mask's axes made one, and the mask in that shape.
std::pair<Value, Value> flattened(Tracer& tracer, const Indexed& indexed) {
  const Value mask = mask_of(tracer, indexed);
  Shape shape = indexed.view.type().shape;
  const auto first = shape.begin() + indexed.axis;
  const Shape covered(first, first + mask.rank());
  for (int axis = 0; axis < mask.rank(); ++axis)
    tracer.agree(covered[axis], mask.shape()[axis],
                 "a mask of shape " + spell_shape(mask.shape()) + " cannot index the shape " + spell_shape(covered));
  shape.insert(shape.erase(first, first + mask.rank()), product(covered));
  Shape line(shape.size(), 1);
  line[indexed.axis] = shape[indexed.axis];
  return {reshape(indexed.view.read(), shape), broadcast(reshape(mask, std::move(line)), shape)};
}

bool mentions(const Shape& sizes, const Size& count) {
  return std::ranges::any_of(sizes, [&](const Size& size) { return depends_on(size, count); });
}

// Whether each position along the axis of size `count` is made from that position of the operands alone.
bool keeps_positions(Value x, const Size& count) {
  const Shape& shape = x.shape();
  const auto axis = std::ranges::find(shape, count) - shape.begin();
  if (axis == std::ssize(shape) || mentions(with_size(shape, static_cast<int>(axis), 0), count)) return false;
  const auto before_count = [&](const Shape& sizes) {
    return product(Shape(sizes.begin(), std::ranges::find(sizes, count)));
  };
  const Attributes& attributes = x.attributes();
  switch (x.op()) {
    case Op::Broadcast:
    case Op::Transpose: return true;
    case Op::Reshape:
      return std::ranges::count(x[0].shape(), count) == 1 && before_count(x[0].shape()) == before_count(shape);
    case Op::Slice:
      return x[0].shape()[axis] == count && attributes.starts[axis] == 0 && attributes.steps[axis] == 1 &&
             !mentions(attributes.starts, count) && !mentions(attributes.steps, count);
    case Op::Roll: return attributes.axes[0] != axis && !mentions(attributes.starts, count);
    default: return kind(x.op()) == OpKind::Elementwise;
  }
}

// What is computed from selected elements, computed from all of them.
class Unmasking {
 public:
  Unmasking(Graph& graph, int first_node, Size count, Size extent, std::map<Value, Value> sources)
      : count_(std::move(count)), extent_(std::move(extent)), unmasked_(std::move(sources)) {
    for (int id = first_node, end = graph.size(); id < end; ++id) {
      const Value x = graph.at(id);
      if (!is_affected(x) && has_affected_part(x)) unmasked_.emplace(x, rebuilt(x));
    }
  }

  bool is_affected(Value x) const { return unmasked_.contains(x); }
  // Null if x depends on the selection in any other way than element by element.
  Value of(Value x) const { return is_affected(x) ? unmasked_.at(x) : x; }

 private:
  bool has_affected_part(Value x) const {
    const Attributes& attributes = x.attributes();
    return mentions(x.shape(), count_) || depends_on(attributes.size, count_) || mentions(attributes.starts, count_) ||
           mentions(attributes.steps, count_) ||
           std::ranges::any_of(x->operands, [&](Value operand) { return is_affected(operand); });
  }

  Value rebuilt(Value x) const {
    if (!keeps_positions(x, count_)) return {};
    Node node = *x;
    for (Value& operand : node.operands) operand = of(operand);
    if (std::ranges::count(node.operands, Value()) > 0) return {};
    std::ranges::replace(node.type.shape, count_, extent_);
    return x.graph().add(std::move(node));
  }

  Size count_, extent_;
  std::map<Value, Value> unmasked_;
};

// Elements that are not selected get a value at which most functions are smooth, or their NaN would reach gradients.
Value tamed(Value x, Value mask) { return is_inexact(x.dtype()) ? where(mask, x, constant_like(x, 0.5)) : x; }

}  // namespace

MaskedReads::MaskedReads(MaskedReads*& innermost, bool are_allowed)
    : innermost_(innermost), outer_(innermost), are_allowed_(are_allowed) {
  innermost_ = this;
}

Error MaskedReads::refusal(const Location& at) {
  return Error(at, "indexing by a mask gives a shape that depends on the values")
      .hint("use np.where(mask, x, y); only x[mask] = f(y[mask]) can be compiled, for one mask and an elementwise f");
}

// No other statement has this variable, so no earlier node has it either.
Size MaskedReads::count(const Graph& graph) {
  if (!first_node_) first_node_ = graph.size();
  return Size::variable(text("count_nonzero(mask{})", *first_node_));
}

Tensor MaskedReads::read(Tracer& tracer, const Indexed& source) {
  const auto [x, mask] = flattened(tracer, source);
  const Value selected = corner(tamed(x, mask), with_size(x.shape(), source.axis, count(tracer.graph())));
  reads_.push_back({mask_of(tracer, source), selected, tracer.graph().here()});
  return Tensor(selected);
}

void MaskedReads::write(Tracer& tracer, const Indexed& target, const Object& item) {
  Graph& graph = tracer.graph();
  const auto [x, mask] = flattened(tracer, target);
  const Size& extent = x.shape()[target.axis];
  const Size selected_count = count(graph);
  std::map<Value, Value> sources;
  for (const Read& read : reads_) {
    if (read.mask != mask_of(tracer, target)) throw refusal(read.at);
    Shape shape = read.selected.shape();
    std::ranges::replace(shape, selected_count, extent);
    sources.emplace(read.selected, reshape(read.selected[0], std::move(shape)));
  }

  const Value given = tracer.value(item);
  const int meeting_axis = given.rank() - x.rank() + target.axis;
  if (meeting_axis >= 0 && given.shape()[meeting_axis] != 1 && given.shape()[meeting_axis] != selected_count)
    throw Error("the number of elements that a mask selects depends on the values, so {} cannot be written to them",
                given.type())
        .hint("write x[mask] = y[mask], or use np.where(mask, y, x)");
  const Tensor buffer(broadcast(constant_like(x, Integer{0}), with_size(x.shape(), target.axis, selected_count)));
  write_tensor(tracer, buffer, item);

  const Value selected = buffer.read();
  const Unmasking unmasking(graph, *first_node_, selected_count, extent, std::move(sources));
  const auto is_affected = [&](Value y) { return unmasking.is_affected(y); };
  const Function& function = tracer.function();
  if (!unmasking.of(selected) || std::ranges::any_of(function.checks, is_affected, &Check::condition) ||
      std::ranges::any_of(function.assertions, is_affected, &Assertion::holds) ||
      std::ranges::any_of(function.derived_sizes, is_affected, &DerivedSize::value))
    throw refusal(reads_.empty() ? graph.here() : reads_[0].at);
  reads_.clear();
  write_tensor(tracer, target.view, Tensor(reshape(where(mask, unmasking.of(selected), x), target.view.type().shape)));
}

void MaskedReads::finish() const {
  if (!reads_.empty()) throw refusal(reads_[0].at);
}

}  // namespace ingot::frontend
