#include "compiler/frontend/tensor.h"

#include "compiler/frontend/window.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

// `whole`, changed so that `step` of it is `part`.
Value put_back(Value step, Value whole, Value part) {
  const Attributes& attributes = step.attributes();
  switch (step.op()) {
    case Op::Slice: return update(whole, part, attributes.starts, attributes.steps);
    case Op::Reshape: return reshape(part, whole.shape());
    case Op::Real: return elementwise(Op::Complex, {part, elementwise(Op::Imag, {whole})});
    case Op::Imag: return elementwise(Op::Complex, {elementwise(Op::Real, {whole}), part});
    case Op::Gather: return put_window_back(step, whole, part);
    case Op::Where:
    case Op::Transfer: return part;
    case Op::Transpose: {
      std::vector<int> inverse(attributes.axes.size());
      for (int axis = 0; axis < part.rank(); ++axis) inverse[attributes.axes[axis]] = axis;
      return transpose(part, std::move(inverse));
    }
    default: throw Error("a broadcast array is read only").hint("write to a .copy() of it");
  }
}

}  // namespace

Tensor::Tensor(Value value) : storage_(std::make_shared<Storage>(Storage{value})) {}

Tensor Tensor::computed(Value value) {
  Tensor tensor(value);
  tensor.storage_->is_scalar = value.rank() == 0;
  return tensor;
}

Tensor Tensor::either(Value chosen, const Tensor* a, const Tensor* b) {
  const Tensor result = computed(chosen);
  for (const Tensor* tensor : {&result, a, b})
    if (tensor != nullptr)
      tensor->forbid_writes(Error("the effect of this write depends on which array a condition selected")
                                .note(chosen.graph().here(), "the selection is here")
                                .hint("select between copies, and write to a .copy() of the choice"));
  return result;
}

std::vector<Value> Tensor::walk() const {
  if (storage_->writes_seen != storage_->family->writes)
    throw Error(storage_->family->last_write, "the effect of this write depends on whether a reshape made a copy")
        .hint("write to a .copy(), or write before taking the reshape, diagonal, windows or .view()");
  std::vector<Value> values{storage_->value};
  for (const Value step : path_) {
    Node node = *step;
    node.operands[step.op() == Op::Where ? 1 : 0] = values.back();
    if (node.operands.size() == 1) node.type.origin = values.back().type().origin;
    values.push_back(step.graph().add(std::move(node)));
  }
  return values;
}

Value Tensor::read() const { return walk().back(); }

void Tensor::write(Value value) const {
  Family& family = *storage_->family;
  if (family.refusal) throw Error(*family.refusal);
  if (is_scalar()) throw Error("a scalar cannot be changed in place");
  storage_->value = cast(storage_->value, storage_->value.dtype());
  const std::vector<Value> wholes = walk();
  for (size_t i = path_.size(); i-- > 0;) value = put_back(path_[i], wholes[i], value);
  storage_->value = value;
  storage_->writes_seen = ++family.writes;
  family.last_write = value.graph().here();
}

void Tensor::forbid_writes(Error refusal) const {
  if (!storage_->family->refusal) storage_->family->refusal = std::move(refusal);
}

Tensor Tensor::view(Value shown) const {
  if (shown == read()) return *this;
  if (is_scalar()) return computed(shown);
  Tensor narrowed = *this;
  narrowed.path_.push_back(shown);
  return narrowed;
}

Tensor Tensor::reshaped(Value shown) const {
  const auto without_ones = [](Shape shape) {
    std::erase(shape, Size(1));
    return shape;
  };
  return without_ones(shown.shape()) == without_ones(type().shape) ? view(shown) : view_or_copy(shown);
}

Tensor Tensor::view_or_copy(Value shown) const {
  Tensor relative(shown);
  relative.storage_->family = storage_->family;
  relative.storage_->writes_seen = storage_->writes_seen;
  return relative;
}

}  // namespace ingot::frontend
