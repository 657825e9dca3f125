#include "compiler/frontend/snapshot.h"

#include <algorithm>
#include <ranges>

#include "compiler/frontend/finally.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

void visit_nested(const Object& object, const std::function<void(const Object&)>& visit, Walk& walk, size_t depth = 0) {
  walk.visit(depth);
  visit(object);
  if (const auto* sequence = object.get<Sequence>())
    for (const Object& item : *sequence->items) visit_nested(item, visit, walk, depth + 1);
}

bool have_one_form(const Object& a, const Object& b) {
  if (!a.is<Sequence>() || !b.is<Sequence>()) return a.is<Sequence>() == b.is<Sequence>();
  return std::ranges::equal(*a.get<Sequence>()->items, *b.get<Sequence>()->items, have_one_form);
}

Object refill(const Object& model, Objects::const_iterator& next) {
  if (!model.is<Sequence>()) return *next++;
  Sequence sequence = *model.get<Sequence>();
  sequence.items = std::make_shared<Objects>(*sequence.items);
  for (Object& item : *sequence.items) item = refill(item, next);
  return sequence;
}

// The lists that a function can reach, and their items.
std::map<std::shared_ptr<Objects>, Objects> lists_in(const Scope& innermost) {
  std::map<std::shared_ptr<Objects>, Objects> lists;
  const auto note = [&](const Object& object) {
    if (const auto* list = object.get<Sequence>(); list != nullptr && list->is_list)
      lists.emplace(list->items, *list->items);
  };
  for (const Scope* scope = &innermost; scope != nullptr; scope = scope->parent) {
    for (const Object& object : std::views::values(scope->names)) {
      Walk walk;
      if (object.is<Sequence>()) visit_nested(object, note, walk);
    }
  }
  return lists;
}

Value read_unless_spoilt(const Tensor& tensor) {
  try {
    return tensor.read();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Held::Held(Tracer& tracer, Object given) : object(std::move(given)) {
  Walk walk;
  visit_nested(
      object,
      [&](const Object& item) {
        if (!item.is<Sequence>()) leaves.push_back(item);
      },
      walk);
  try {
    for (const Object& leaf : leaves) values.push_back(leaf.is_numeric() ? tracer.value(leaf) : Value());
  } catch (const Error& error) {
    *this = Held(tracer, lose(error));
  }
}

bool Held::has_form_of(const Held& other) const { return have_one_form(object, other.object); }

Object Held::with_leaves(const Objects& others) const {
  auto next = others.begin();
  return std::ranges::equal(leaves, others, is_same_object) ? object : refill(object, next);
}

Value Snapshot::value_of(const Tensor& whole) const {
  const auto found = std::ranges::find_if(written, [&](const auto& entry) { return entry.first.is_same_array(whole); });
  return found == written.end() ? Value() : found->second;
}

bool Snapshot::spoils(const Tensor& whole) const {
  if (value_of(whole)) return false;
  WriteJournal trial;
  trial.open();
  const Finally restore([&] { trial.undo(); });
  trace.writes.spoil();
  return !read_unless_spoilt(whole);
}

Snapshot rehearse(Tracer& tracer, Scope& scope, const std::function<void()>& body) {
  const Location at = tracer.graph().here();
  const auto names = scope.names;
  const auto lists = lists_in(scope);
  const Finally restore([&] {
    scope.names = names;
    for (const auto& [list, items] : lists)
      if (!std::ranges::equal(*list, items, is_same_object)) *list = items;
  });
  Snapshot snapshot;
  snapshot.trace = tracer.record([&](const Trace& trace) {
    body();
    if (!std::ranges::all_of(
            lists, [](const auto& list) { return std::ranges::equal(*list.first, list.second, is_same_object); }))
      throw Error(at, "a list cannot be changed by a loop or a branch that is decided at the call")
          .hint("write to a tensor, make a new list, or fix the sizes with --bind");
    for (const auto& [name, object] : scope.names) snapshot.names.emplace(name, Held(tracer, object));
    for (const Tensor& whole : trace.writes.written()) snapshot.written.emplace_back(whole, read_unless_spoilt(whole));
  });
  return snapshot;
}

std::optional<Type> common_type(Value a, Value b) {
  const auto is_weak = [](Value x) { return x.type().origin == Origin::Weak; };
  if (is_weak(a) && is_weak(b)) return working_type(Op::Add, std::array{a.type(), b.type()}, DType::F64);
  if (is_weak(a)) std::swap(a, b);
  const bool agrees =
      is_weak(b) ? kind_rank(b.dtype()) <= kind_rank(a.dtype()) : a.dtype() == b.dtype() && a.rank() == b.rank();
  return agrees ? std::optional(Type{a.dtype(), a.shape()}) : std::nullopt;
}

Value conform(Tracer& tracer, Value x, const Type& type) {
  x = x.type().origin == type.origin && x.dtype() == type.dtype ? x : tracer.convert(x, type.dtype, type.origin);
  return x.rank() == 0 ? broadcast(x, type.shape) : slice(x, Index(x.rank(), 0), Index(x.rank(), 1), type.shape);
}

Object one_of(Value chosen, const Objects& candidates) {
  const auto is_from_numpy = [](const Object& x) { return x.is<Number>() && x.get<Number>()->from_numpy; };
  if (chosen.type().origin == Origin::Weak) return Number{chosen, std::ranges::any_of(candidates, is_from_numpy)};
  std::vector<Tensor> tensors;
  for (const Object& candidate : candidates)
    if (candidate.is<Tensor>()) tensors.push_back(*candidate.get<Tensor>());
  return Tensor::one_of(chosen, tensors);
}

Lost lose(Error why) { return {std::make_shared<const Error>(std::move(why))}; }

}  // namespace ingot::frontend
