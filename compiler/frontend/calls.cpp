// Defining and calling functions. Every call is inlined.
#include <algorithm>

#include "compiler/frontend/builtins.h"
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/signature.h"
#include "compiler/suggest.h"

namespace ingot::frontend {
namespace {

using Kind = syntax::Parameter::Kind;

void bind_positional(const syntax::Function& function, const Objects& given, Locals& locals) {
  auto next = given.begin();
  for (const syntax::Parameter& parameter : function.parameters) {
    if (parameter.kind == Kind::Variadic) {
      locals[parameter.name] = make_tuple(Objects(next, given.end()));
      next = given.end();
    } else if (parameter.kind != Kind::KeywordOnly && next != given.end()) {
      locals[parameter.name] = *next++;
    }
  }
  if (next != given.end())
    throw Error("{}() takes at most {} positional arguments, but got {}", function.name, next - given.begin(),
                given.size());
}

void bind_keyword(const syntax::Function& function, const std::string& name, const Object& value, Locals& locals) {
  std::vector<std::string> keywords;
  for (const syntax::Parameter& parameter : function.parameters)
    if (parameter.kind == Kind::Ordinary || parameter.kind == Kind::KeywordOnly) keywords.push_back(parameter.name);
  if (std::ranges::count(keywords, name) == 0)
    throw Error("{}() has no parameter '{}'", function.name, name).hint(suggest(name, keywords));
  if (!locals.emplace(name, value).second) throw Error("{}() got two values for '{}'", function.name, name);
}

}  // namespace

Object Interpreter::define(const syntax::Function& function) {
  auto defaults = std::make_shared<std::map<std::string, Object>>();
  for (const syntax::Parameter& parameter : function.parameters)
    if (parameter.default_value) defaults->emplace(parameter.name, evaluate(*parameter.default_value));
  for (Scope* enclosing = &scope(); enclosing != nullptr; enclosing = enclosing->parent) enclosing->is_captured = true;
  return Closure{&function, &scope(), std::move(defaults)};
}

Object Interpreter::call_closure(const Closure& closure, const Arguments& arguments) {
  const syntax::Function& function = *closure.function;
  Locals locals;
  bind_positional(function, arguments.positional, locals);
  for (const auto& [name, value] : arguments.keywords) bind_keyword(function, name, value, locals);
  locals.insert(closure.defaults->begin(), closure.defaults->end());
  for (const syntax::Parameter& parameter : function.parameters)
    if (!locals.contains(parameter.name)) throw Error("{}() needs a value for '{}'", function.name, parameter.name);
  bind_annotated_sizes(*this, closure, locals);
  return run_body(closure, std::move(locals));
}

Object Interpreter::call(const Object& callee, const Arguments& arguments) {
  if (const auto* closure = callee.get<Closure>()) return call_closure(*closure, arguments);
  if (const auto* builtin = callee.get<Builtin>()) return builtin->call(*this, arguments);
  if (const auto* type = callee.get<TypeName>()) return construct(tracer_, *type, arguments);
  throw Error("{} cannot be called", describe(callee));
}

Object Interpreter::evaluate(const syntax::Call& call, const Location& at) {
  const Object callee = evaluate(*call.callee);
  Arguments arguments{evaluate(call.positional)};
  for (const syntax::Call::Keyword& keyword : call.keywords)
    arguments.keywords.emplace_back(keyword.name, evaluate(*keyword.value));
  // In a chain of calls over several lines, the method's name is where the reader looks.
  const bool is_chained = call.callee->location.line != at.line;
  move_to(is_chained ? call.callee->location : at);
  return this->call(callee, arguments);
}

}  // namespace ingot::frontend
