// Imports.
#include <ranges>

#include "compiler/frontend/interpreter.h"
#include "compiler/suggest.h"

namespace ingot::frontend {

std::optional<Namespace> Interpreter::find_module(const std::string& dotted_name) {
  if (const auto known = modules_.find(dotted_name); known != modules_.end()) {
    if (known->second == nullptr) throw Error("'{}' imports itself, directly or through other files", dotted_name);
    return Namespace{dotted_name, known->second};
  }
  const syntax::File* file = files_.module(dotted_name);
  if (file == nullptr) return std::nullopt;
  modules_[dotted_name] = nullptr;
  return Namespace{dotted_name, modules_[dotted_name] = &run_file(*file)};
}

Namespace Interpreter::import_module(const std::string& dotted_name) {
  if (std::optional<Namespace> module = find_module(dotted_name)) return *module;
  throw Error("Ingot has no module '{}'", dotted_name)
      .hint("a graph file can import numpy, scipy, math, ingot, and the graph files in its own folder");
}

Object Interpreter::module_attribute(const Namespace& space, const std::string& name) {
  const auto& names = space.scope->names;
  if (const auto found = names.find(name); found != names.end()) return found->second;
  if (std::optional<Namespace> submodule = find_module(space.name + "." + name)) return *submodule;
  const auto known = std::views::keys(names);
  throw Error("Ingot knows no '{}' in {}", name, space.name).hint(suggest(name, {known.begin(), known.end()}));
}

Interpreter::Flow Interpreter::execute(const syntax::Import& import) {
  for (const syntax::ImportedName& module : import.modules) {
    move_to(module.location);
    const Namespace imported = import_module(module.name);
    const std::string package = module.name.substr(0, module.name.find('.'));
    scope().names[module.alias.value_or(package)] = module.alias ? imported : import_module(package);
  }
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute(const syntax::ImportFrom& import) {
  const Namespace module = import_module(import.module);
  for (const syntax::ImportedName& imported : import.names) {
    move_to(imported.location);
    if (imported.name != "*") {
      scope().names[imported.alias.value_or(imported.name)] = module_attribute(module, imported.name);
      continue;
    }
    for (const auto& [name, object] : module.scope->names)
      if (!name.starts_with('_')) scope().names[name] = object;
  }
  return Flow::Next;
}

}  // namespace ingot::frontend
