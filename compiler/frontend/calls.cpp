// Defining and calling functions. Every call is inlined.
#include <algorithm>
#include <ranges>

#include "compiler/frontend/builtins.h"
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/signature.h"
#include "compiler/suggest.h"

namespace ingot::frontend {
namespace {

using Kind = syntax::Parameter::Kind;

void bind_positional(const syntax::Function& function, const Objects& given, Names& locals) {
  auto next = given.begin();
  for (const syntax::Parameter& parameter : function.parameters) {
    if (parameter.kind == Kind::Variadic) {
      locals[parameter.name] = make_tuple(Objects(next, given.end()));
      next = given.end();
    } else if (parameter.kind <= Kind::Ordinary && next != given.end()) {
      locals[parameter.name] = *next++;
    }
  }
  if (next != given.end())
    throw Error("{}() takes at most {} positional arguments, but got {}", function.name, next - given.begin(),
                given.size());
}

void bind_keyword(const syntax::Function& function, const std::string& name, const Object& value, Names& locals) {
  std::vector<std::string> keywords;
  for (const syntax::Parameter& parameter : function.parameters)
    if (parameter.kind == Kind::Ordinary || parameter.kind == Kind::KeywordOnly) keywords.push_back(parameter.name);
  if (std::ranges::count(keywords, name) == 0)
    throw Error("{}() has no parameter '{}'", function.name, name).hint(suggest(name, keywords));
  if (!locals.emplace(name, value).second) throw Error("{}() got two values for '{}'", function.name, name);
}

// `**keywords` takes all of them, as a named tuple.
Object packed(const Arguments& arguments) {
  const auto names = std::views::keys(arguments.keywords);
  const auto values = std::views::values(arguments.keywords);
  return Sequence{std::make_shared<Objects>(values.begin(), values.end()), false,
                  std::make_shared<const std::vector<std::string>>(names.begin(), names.end())};
}

void add_keyword(Arguments& arguments, const std::string& name, const Object& value) {
  if (!name.empty()) return void(arguments.keywords.emplace_back(name, value));
  const auto& named = std::get<Sequence>(value);
  for (size_t i = 0; i < named.items->size(); ++i)
    arguments.keywords.emplace_back((*named.fields)[i], (*named.items)[i]);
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
  Names locals;
  bind_positional(function, arguments.positional, locals);
  if (!function.parameters.empty() && function.parameters.back().kind == Kind::Keywords)
    locals[function.parameters.back().name] = packed(arguments);
  else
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
    add_keyword(arguments, keyword.name, evaluate(*keyword.value));
  // In a chain of calls over several lines, the method's name is where the reader looks.
  const bool is_chained = call.callee->location.line != at.line;
  move_to(is_chained ? call.callee->location : at);
  return this->call(callee, arguments);
}

}  // namespace ingot::frontend
