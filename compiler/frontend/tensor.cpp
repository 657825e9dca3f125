#include "compiler/frontend/tensor.h"

#include <algorithm>
#include <ranges>
#include <utility>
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

thread_local uint64_t storage_count = 0;
thread_local WriteJournal* open_journal = nullptr;

}  // namespace

Tensor::Storage::Storage(Value value)
    : value(value), writes_seen{{std::make_shared<Family>(), 0}}, number(storage_count++) {}

void Tensor::Storage::catch_up() {
  for (auto& [family, seen] : writes_seen) seen = family->writes;
}

Tensor::Tensor(Value value) : storage_(std::make_shared<Storage>(value)) {}

Tensor Tensor::computed(Value value) {
  Tensor tensor(value);
  tensor.storage_->is_scalar = value.rank() == 0;
  return tensor;
}

Tensor Tensor::one_of(Value chosen, std::span<const Tensor> candidates) {
  const bool is_scalar = std::ranges::all_of(candidates, &Tensor::is_scalar);
  Tensor result = is_scalar ? computed(chosen) : Tensor(chosen);
  for (const Tensor& candidate : candidates)
    result.storage_->writes_seen.insert(candidate.storage_->writes_seen.begin(), candidate.storage_->writes_seen.end());
  result.storage_->catch_up();
  return result;
}

std::vector<Value> Tensor::walk() const {
  for (const auto& [family, seen] : storage_->writes_seen)
    if (seen != family->writes)
      throw Error(family->last_write,
                  "the effect of this write depends on whether a reshape made a copy, or on which array a loop or a "
                  "condition selected")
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
  for (const auto& family : std::views::keys(storage_->writes_seen))
    if (family->refusal) throw Error(*family->refusal);
  if (is_scalar()) throw Error("a scalar cannot be changed in place");
  WriteJournal::note(*this);
  storage_->value = cast(storage_->value, storage_->value.dtype());
  const std::vector<Value> wholes = walk();
  for (size_t i = path_.size(); i-- > 0;) value = put_back(path_[i], wholes[i], value);
  storage_->value = value;
  for (auto& [family, seen] : storage_->writes_seen) {
    WriteJournal::note(family);
    seen = ++family->writes;
    family->last_write = value.graph().here();
  }
}

void Tensor::forbid_writes(const Error& refusal) const {
  for (const auto& family : std::views::keys(storage_->writes_seen))
    if (!family->refusal) family->refusal = refusal;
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
  relative.storage_->writes_seen = storage_->writes_seen;
  return relative;
}

void WriteJournal::open() {
  outer_ = std::exchange(open_journal, this);
  first_storage_ = storage_count;
}

void WriteJournal::undo() {
  open_journal = outer_;
  for (const auto& [tensor, before] : storages_) *tensor.storage_ = before;
  for (const auto& [family, writes] : families_) family->writes = writes;
}

std::vector<Tensor> WriteJournal::written() const {
  const auto tensors = std::views::keys(storages_);
  return {tensors.begin(), tensors.end()};
}

void WriteJournal::spoil() const {
  for (const auto& family : std::views::keys(families_)) {
    note(family);
    ++family->writes;
  }
}

void WriteJournal::replace(const Tensor& whole, Value value) {
  note(whole);
  whole.storage_->value = value;
  whole.storage_->catch_up();
}

void WriteJournal::note(const Tensor& tensor) {
  if (open_journal == nullptr || tensor.storage_->number >= open_journal->first_storage_) return;
  auto& storages = open_journal->storages_;
  if (std::ranges::any_of(storages, [&](const auto& known) { return known.first.storage_ == tensor.storage_; })) return;
  storages.emplace_back(tensor, *tensor.storage_).first.path_.clear();
}

void WriteJournal::note(const std::shared_ptr<Tensor::Family>& family) {
  if (open_journal != nullptr) open_journal->families_.emplace(family, family->writes);
}

}  // namespace ingot::frontend
