// The primitives that make or examine objects, and add nothing to the graph.
#include "compiler/frontend/builtins.h"
#include "compiler/frontend/operators.h"
#include "compiler/frontend/primitive.h"

namespace ingot::frontend {
namespace {

Object is_string(const Call& call) { return call.tracer.truth(call.arguments[0].is<Message>()); }

Object named_tuple(const Call& call) {
  auto fields = std::make_shared<std::vector<std::string>>();
  for (const Object& name : items_of(call.tracer, call.arguments[0])) fields->push_back(to_text(name));
  auto items = std::make_shared<Objects>(items_of(call.tracer, call.arguments[1]));
  if (fields->size() != items->size()) throw Error("each item needs one name");
  return Sequence{std::move(items), false, std::move(fields)};
}

// The second tensor, which NumPy would show in the memory of the first.
Object alias(const Call& call) { return call.tensor(0).view_or_copy(call.value(1)); }

// A vector's elements: Python numbers if it is an array of constants.
Object elements(const Call& call) {
  const Value x = call.value(0);
  if (x.op() != Op::Array || x.rank() != 1) return make_list(items_of(call.tracer, call.arguments[0]));
  const Array& array = *x.attributes().array;
  check_sequence_length(array.count());
  Objects numbers;
  for (int64_t i = 0; i < array.count(); ++i) numbers.emplace_back(call.tracer.number(array.get(i)));
  return make_list(std::move(numbers));
}

constexpr auto primitives = std::to_array<Primitive>({
    {"is_string", 1, is_string},
    {"named_tuple", 2, named_tuple},
    {"alias", 2, alias},
    {"elements", 1, elements},
});

}  // namespace

void add_object_primitives(Scope& scope) { define(scope, primitives); }

}  // namespace ingot::frontend
