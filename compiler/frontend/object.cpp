#include "compiler/frontend/object.h"

#include <algorithm>

#include "compiler/frontend/work.h"
#include "compiler/syntax/tree.h"

namespace ingot::frontend {

Size Range::length() const {
  const Size sign = 1 - 2 * is_negative(step);
  const Size stride = max(step, -step);
  return ceil_divide(max(sign * (stop - start), 0), stride);
}

Objects Arguments::bind(std::string_view function, std::initializer_list<std::string_view> names,
                        size_t required) const {
  if (positional.size() > names.size())
    throw Error("{}() takes at most {} arguments, but got {}", function, names.size(), positional.size());
  Objects bound = positional;
  bound.resize(names.size());
  std::vector<bool> given(positional.size(), true);
  given.resize(names.size());
  for (const auto& [name, value] : keywords) {
    const size_t position = std::ranges::find(names, name) - names.begin();
    if (position == names.size()) throw Error("{}() has no parameter '{}'", function, name);
    if (given[position]) throw Error("{}() got two values for '{}'", function, name);
    bound[position] = value;
    given[position] = true;
  }
  for (size_t i = 0; i < required; ++i)
    if (!given[i]) throw Error("{}() needs a value for '{}'", function, std::data(names)[i]);
  return bound;
}

void Walk::visit(size_t depth) {
  constexpr size_t deepest = 32;
  constexpr int64_t most_items = 1 << 20;
  spend_work();
  if (depth > deepest) throw Error("these sequences are nested more than {} deep", deepest);
  if (++visited_ > most_items) throw Error("these nested sequences have more than {} items", most_items);
}

void visit_nested(const Object& object, const std::function<void(const Object&)>& visit) {
  Walk walk;
  const auto descend = [&](const auto& self, const Object& part, size_t depth) -> void {
    walk.visit(depth);
    visit(part);
    if (const auto* sequence = part.get<Sequence>())
      for (const Object& item : *sequence->items) self(self, item, depth + 1);
  };
  descend(descend, object, 0);
}

Object make_tuple(Objects items) { return Sequence{std::make_shared<Objects>(std::move(items))}; }
Object make_list(Objects items) { return Sequence{std::make_shared<Objects>(std::move(items)), true}; }

Object make_result(Value value) {
  if (value.type().origin == Origin::Weak) return Number{value, true};
  return Tensor::computed(value);
}

Items make_items(Size length, std::function<Object(const Size&)> at) {
  return {std::move(length), std::make_shared<const decltype(at)>(std::move(at))};
}

bool is_same_object(const Object& a, const Object& b) {
  if (a.index() != b.index()) return false;
  if (a.is<Number>()) return a.get<Number>()->value == b.get<Number>()->value;
  if (a.is<Tensor>()) return a.get<Tensor>()->is_same_array(*b.get<Tensor>());
  if (a.is<Message>()) return *a.get<Message>() == *b.get<Message>();
  if (a.is<Sequence>()) return a.get<Sequence>()->items == b.get<Sequence>()->items;
  if (a.is<TypeName>()) return describe(a) == describe(b);
  if (a.is<Builtin>()) return a.get<Builtin>()->name == b.get<Builtin>()->name;
  if (a.is<Closure>()) return a.get<Closure>()->defaults == b.get<Closure>()->defaults;
  if (a.is<Namespace>()) return a.get<Namespace>()->scope == b.get<Namespace>()->scope;
  if (a.is<Slice>()) return a.get<Slice>()->bounds == b.get<Slice>()->bounds;
  if (a.is<Range>()) return *a.get<Range>() == *b.get<Range>();
  if (a.is<Items>()) return a.get<Items>()->at == b.get<Items>()->at;
  if (a.is<Lost>()) return a.get<Lost>()->why == b.get<Lost>()->why;
  return a.is<None>() || a.is<Ellipsis>();
}

std::string describe(const Object& object) {
  if (const auto* tensor = object.get<Tensor>()) return to_string(tensor->type());
  if (const auto* number = object.get<Number>()) {
    const std::string type = to_string(number->value.type());
    return (type == "int" ? "an " : "a ") + type;
  }
  if (const auto* sequence = object.get<Sequence>()) return sequence->is_list ? "a list" : "a tuple";
  if (const auto* type = object.get<TypeName>())
    return "the type " + (type->is_weak ? to_string(Type{type->dtype, {}, Origin::Weak}) : text("{}", type->dtype));
  if (const auto* builtin = object.get<Builtin>()) return "the function " + builtin->name;
  if (const auto* closure = object.get<Closure>()) return "the function " + closure->function->name;
  if (const auto* space = object.get<Namespace>()) return space->name;
  if (object.is<Message>()) return "a string";
  if (object.is<Slice>()) return "a slice";
  if (object.is<Range>()) return "a range";
  if (object.is<Items>()) return "an iterator";
  return object.is<None>() ? "None" : "...";
}

std::string to_text(const Object& object) {
  if (!object.is<Message>()) throw Error("a string is needed here, not {}", describe(object));
  return to_string(*object.get<Message>());
}

}  // namespace ingot::frontend
