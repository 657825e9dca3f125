// The functions of _primitives that make or examine objects, and add nothing to the graph.
#include "compiler/frontend/builtins.h"
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/operators.h"

namespace ingot::frontend {
namespace {

Object is_string(Interpreter& interpreter, const Arguments& arguments) {
  return interpreter.tracer().truth(arguments.bind("is_string", {"object"}, 1)[0].is<Message>());
}

Object named_tuple(Interpreter& interpreter, const Arguments& arguments) {
  const Objects bound = arguments.bind("named_tuple", {"names", "items"}, 2);
  auto items = std::make_shared<Objects>(items_of(interpreter.tracer(), bound[1]));
  auto fields = std::make_shared<std::vector<std::string>>();
  for (const Object& name : items_of(interpreter.tracer(), bound[0])) fields->push_back(to_text(name));
  if (fields->size() != items->size()) throw Error("each item needs one name");
  return Sequence{std::move(items), false, std::move(fields)};
}

// For what NumPy shows in the memory of `base`, but Ingot computes.
Object alias(Interpreter& interpreter, const Arguments& arguments) {
  const Objects bound = arguments.bind("alias", {"base", "shown"}, 2);
  Tracer& tracer = interpreter.tracer();
  return tracer.tensor(bound[0]).view_or_copy(tracer.tensor(bound[1]).read());
}

}  // namespace

void add_object_primitives(Scope& scope) {
  const auto add = [&](const char* name, auto function) { scope.names.emplace(name, Builtin{name, function}); };
  add("is_string", is_string);
  add("named_tuple", named_tuple);
  add("alias", alias);
}

}  // namespace ingot::frontend
