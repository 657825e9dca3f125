#include "compiler/frontend/tensor.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "compiler/frontend/patch.h"
#include "compiler/frontend/window.h"
#include "compiler/frontend/work.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

// `whole`, changed so that `step` of it is `part`. A Patch passes the other views.
Value put_back(const Function& function, Value step, Value whole, Value part) {
  switch (step.op()) {
    case Op::Reshape: return reshape(part, whole.shape());
    case Op::Real: return elementwise(Op::Complex, {part, elementwise(Op::Imag, {whole})});
    case Op::Imag: return elementwise(Op::Complex, {elementwise(Op::Real, {whole}), part});
    case Op::Gather: return put_window_back(function, step, whole, part);
    case Op::Where:
    case Op::Transfer: return part;
    case Op::Shear: throw Error("sliding windows are read only").hint("write to a .copy() of them");
    default: throw Error("a broadcast array is read only").hint("write to a .copy() of it");
  }
}

uint64_t now() {
  thread_local uint64_t clock = 0;
  return ++clock;
}

thread_local WriteJournal* open_journal = nullptr;

bool are_apart(const std::map<uint64_t, size_t>& groups, const std::map<uint64_t, size_t>& others) {
  return std::ranges::any_of(groups, [&](const auto& group) {
    const auto other = others.find(group.first);
    return other != others.end() && other->second != group.second;
  });
}

}  // namespace

Tensor::Storage::Storage(Value value)
    : value(value), families{{std::make_shared<Family>(), {}}}, made_at(now()), current_at(made_at) {}

Tensor::Tensor(Value value) : storage_(std::make_shared<Storage>(value)) {}

Tensor Tensor::computed(Value value) {
  Tensor tensor(value);
  tensor.storage_->is_scalar = value.rank() == 0;
  return tensor;
}

Tensor Tensor::one_of(Value chosen, std::span<const Tensor> candidates) {
  const bool is_scalar = std::ranges::all_of(candidates, &Tensor::is_scalar);
  Tensor result = is_scalar ? computed(chosen) : Tensor(chosen);
  for (const Tensor& candidate : candidates) {
    spend_work(candidate.storage_->families.size());
    for (const auto& [family, groups] : candidate.storage_->families) {
      Groups& common = result.storage_->families.try_emplace(family, groups).first->second;
      std::erase_if(common, [&](const auto& group) { return std::ranges::count(groups, group) == 0; });
    }
  }
  return result;
}

void Tensor::set_apart(std::span<const std::pair<Tensor, size_t>> groups) {
  const uint64_t time = now();
  std::vector<const std::pair<Tensor, size_t>*> confusable;
  for (const auto& one : groups)
    if (std::ranges::any_of(groups, [&](const auto& other) {
          return other.second != one.second && other.first.may_overlap(one.first);
        }))
      confusable.push_back(&one);
  for (const auto* one : confusable)
    for (Groups& own : std::views::values(one->first.storage_->families)) own[time] = one->second;
}

bool Tensor::may_overlap(const Tensor& other) const {
  const auto& others = other.storage_->families;
  spend_on_search(storage_->families.size() * 8);
  return !is_scalar() && std::ranges::any_of(storage_->families, [&](const auto& own) {
    const auto shared = others.find(own.first);
    return shared != others.end() && !are_apart(own.second, shared->second);
  });
}

std::vector<Value> Tensor::walk() const {
  spend_work(2 * path_.size() + storage_->families.size() / 8);
  for (const auto& [family, groups] : storage_->families)
    for (const auto& [writer, write] : family->writes)
      if (write.first > storage_->current_at && !are_apart(groups, writer))
        throw Error(write.second,
                    "the effect of this write depends on whether a reshape made a copy, or on which array a loop or a "
                    "condition selected")
            .hint("write to a .copy(), or write before taking the reshape, diagonal or .view()");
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

void Tensor::write(const Function& function, Value value) const {
  for (const auto& family : std::views::keys(storage_->families))
    if (family->refusal) throw Error(*family->refusal);
  if (is_scalar()) throw Error("a scalar cannot be changed in place");
  WriteJournal::note(*this);
  storage_->value = cast(storage_->value, storage_->value.dtype());
  const std::vector<Value> wholes = walk();
  Patch patch(value);
  for (size_t i = path_.size(); i-- > 0;)
    if (!patch.try_passing(wholes[i + 1]))
      patch = Patch(put_back(function, path_[i], wholes[i], patch.applied_to(wholes[i + 1])));
  storage_->value = patch.applied_to(wholes[0]);
  storage_->current_at = now();
  for (const auto& [family, groups] : storage_->families) {
    WriteJournal::note(family);
    family->writes[groups] = {storage_->current_at, value.graph().here()};
  }
}

void Tensor::forbid_writes(const Error& refusal) const {
  for (const auto& family : std::views::keys(storage_->families))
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
  relative.storage_->families = storage_->families;
  return relative;
}

void WriteJournal::open() {
  outer_ = std::exchange(open_journal, this);
  opened_at_ = now();
}

void WriteJournal::undo() {
  open_journal = outer_;
  for (const auto& [tensor, before] : storages_) *tensor.storage_ = before;
  for (auto& [family, writes] : families_) std::swap(family->writes, writes);
}

std::vector<Tensor> WriteJournal::written() const {
  const auto tensors = std::views::keys(storages_);
  return {tensors.begin(), tensors.end()};
}

void WriteJournal::spoil() const {
  for (const auto& [family, writes] : families_) {
    note(family);
    for (const auto& [writer, write] : writes)
      if (write.first > opened_at_) family->writes[writer] = {now(), write.second};
  }
}

void WriteJournal::replace(const Tensor& whole, Value value) {
  note(whole);
  whole.storage_->value = value;
  whole.storage_->current_at = now();
}

void WriteJournal::note(const Tensor& tensor) {
  if (open_journal == nullptr || tensor.storage_->made_at > open_journal->opened_at_) return;
  auto& storages = open_journal->storages_;
  if (std::ranges::any_of(storages, [&](const auto& known) { return known.first.storage_ == tensor.storage_; })) return;
  storages.emplace_back(tensor, *tensor.storage_).first.path_.clear();
}

void WriteJournal::note(const std::shared_ptr<Tensor::Family>& family) {
  if (open_journal != nullptr) open_journal->families_.try_emplace(family, family->writes);
}

}  // namespace ingot::frontend
