#include "compiler/frontend/snapshot.h"

#include <algorithm>
#include <ranges>

#include "compiler/frontend/finally.h"
#include "compiler/frontend/work.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

constexpr size_t steps_to_merge_a_name = 4;

bool have_one_form(const Object& a, const Object& b) {
  if (!a.is<Sequence>() || !b.is<Sequence>()) return a.is<Sequence>() == b.is<Sequence>();
  return std::ranges::equal(*a.get<Sequence>()->items, *b.get<Sequence>()->items, have_one_form);
}

Object refill(const Object& model, Objects::const_iterator& next) {
  if (!model.is<Sequence>()) return *next++;
  Sequence sequence = *model.get<Sequence>();
  sequence.items = std::make_shared<Objects>(*sequence.items);
  for (Object& item : *sequence.items) item = refill(item, next);
  return std::ranges::equal(*sequence.items, *model.get<Sequence>()->items, is_same_object) ? model : sequence;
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
  visit_nested(object, [&](const Object& item) {
    if (!item.is<Sequence>()) leaves.push_back(item);
  });
  try {
    for (const Object& leaf : leaves) values.push_back(leaf.is_numeric() ? tracer.value(leaf) : Value());
  } catch (const Error& error) {
    *this = Held(tracer, lose(error));
  }
}

bool Held::has_form_of(const Held& other) const { return have_one_form(object, other.object); }

Object Held::with_leaves(const Objects& others) const {
  auto next = others.begin();
  return refill(object, next);
}

Value Snapshot::value_of(const Tensor& whole) const {
  spend_on_search(written.size() * 4);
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

Snapshot rehearse(Tracer& tracer, Variables& variables, const std::function<void()>& body) {
  const Location at = tracer.graph().here();
  const Finally restore([&] { variables.restore(); });
  Snapshot snapshot;
  snapshot.trace = tracer.record([&](const Trace& trace) {
    body();
    for (const auto& [name, object] : variables.current(at)) snapshot.names.emplace(name, Held(tracer, object));
    spend_work(steps_to_merge_a_name * snapshot.names.size());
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
  return x.rank() == 0 ? broadcast(x, type.shape) : corner(x, type.shape);
}

}  // namespace ingot::frontend
