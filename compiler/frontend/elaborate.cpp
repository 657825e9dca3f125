#include "compiler/frontend/elaborate.h"

#include <ingot/module.h>

#include <algorithm>
#include <set>

#include "compiler/frontend/signature.h"
#include "compiler/frontend/work.h"
#include "ir/build.h"

namespace ingot {
namespace {

using namespace frontend;

constexpr size_t most_entries = 1024;
constexpr size_t most_results = 4096;
constexpr const char* no_entry =
    "this file has no entry: a function with an annotation on every parameter and a name that does not start with _";

bool is_entry(const syntax::Function& function) {
  return !function.name.starts_with('_') &&
         std::ranges::all_of(function.parameters, [](const syntax::Parameter& p) { return p.annotation != nullptr; });
}

// In the order of the file. Of two definitions of a name, the later counts.
std::vector<const syntax::Function*> find_entries(const syntax::File& file) {
  std::vector<const syntax::Function*> entries;
  for (const syntax::Statement& statement : file.body) {
    const auto* definition = std::get_if<syntax::Define>(&statement.node);
    if (definition == nullptr) continue;
    std::erase_if(entries,
                  [&](const syntax::Function* earlier) { return earlier->name == definition->function->name; });
    if (is_entry(*definition->function)) entries.push_back(definition->function.get());
    if (entries.size() > most_entries) throw Error(statement.location, "a file can have {} entries", most_entries);
  }
  return entries;
}

std::vector<const syntax::Function*> choose_entries(const syntax::File& file, const FrontendOptions& options) {
  std::vector<const syntax::Function*> entries = find_entries(file);
  const std::string& path = file.source->path;
  if (entries.empty() && (options.entry || options.single_entry)) throw Error({file.source, 1, 1}, "{}", no_entry);
  const std::string names = join(entries, [](const syntax::Function* entry) { return entry->name; });
  if (options.entry) {
    std::erase_if(entries, [&](const syntax::Function* entry) { return entry->name != options.entry; });
    if (entries.empty())
      throw Error("{} has no entry '{}'; it has {}", path, *options.entry, names).blame(Fault::Usage);
  }
  if (options.single_entry && entries.size() > 1)
    throw Error("{} has several entries; choose one with --fn: {}", path, names).blame(Fault::Usage);
  return entries;
}

// One run of the file, for one entry and one default float.
class Elaboration {
 public:
  Elaboration(Files& files, const FrontendOptions& options, DType default_float)
      : options_(options), interpreter_(files, default_float, options.most_steps) {}

  // Runs `step`, and gives an error from it its place.
  template <class Step>
  auto located(Step step) {
    try {
      return step();
    } catch (Error& error) {
      throw interpreter_.locate(std::move(error));
    } catch (Exhausted& exhausted) {
      throw interpreter_.locate(std::move(exhausted.why));
    }
  }

  void run_top_level() {
    globals_ = located([&] { return &interpreter_.run_file(interpreter_.files().main()); });
  }

  const Signature& declare(const syntax::Function& definition) {
    run_top_level();
    const auto* closure = globals_->names.at(definition.name).get<Closure>();
    if (closure == nullptr || closure->function != &definition)
      throw Error(definition.location, "the entry '{}' is replaced by a later assignment", definition.name);
    entry_ = *closure;
    signature_ = located([&] { return declare_parameters(interpreter_, entry_, options_); });
    return signature_;
  }

  bool has_double_tensor() {
    return std::ranges::any_of(function().parameters,
                               [](const Parameter& p) { return !p.is_scalar() && is_double(p.type.dtype); });
  }

  Function trace() {
    const syntax::Function& definition = *entry_.function;
    interpreter_.move_to({});
    located([&] {
      const Object returned = interpreter_.run_body(entry_, signature_.locals);
      const Location exit = interpreter_.last_exit();
      const Object result = conform_result(interpreter_, entry_, signature_.locals, returned);
      interpreter_.move_to(exit);
      add_results(result, 0);
      for (const auto& [position, tensor] : signature_.updated)
        if (const Value last = tensor.read(); last.op() != Op::Parameter || last.attributes().parameter != position)
          function().outputs.push_back({last, function().parameters[position].place, position});
    });
    function().name = definition.name;
    function().docstring = definition.docstring;
    function().location = definition.location;
    return std::move(function());
  }

 private:
  Function& function() { return interpreter_.tracer().function(); }

  void add_results(const Object& result, size_t depth) {
    std::string& nesting = function().result_nesting;
    if (result.is<None>()) {
      if (depth > 0) nesting += "-";
      return;
    }
    if (nesting.size() >= most_results) throw Error("an entry can have {} results", most_results);
    if (const auto* sequence = result.get<Sequence>()) {
      nesting += "(";
      for (const Object& item : *sequence->items) add_results(item, depth + 1);
      nesting += ")";
      return;
    }
    if (!result.is_numeric())
      throw Error("an entry returns tensors, numbers and tuples of them, not {}", describe(result));
    nesting += ".";
    Tracer& tracer = interpreter_.tracer();
    Value x = tracer.value(result);
    if (x.rank() > INGOT_MAX_RANK) throw Error("a result can have {} axes, but this has {}", +INGOT_MAX_RANK, x.rank());
    const bool is_wrapped = x.op() == Op::Transfer && x.place() == Place::Host;

    while (x.op() == Op::Transfer && x.place() == Place::Host) x = x[0];
    const DType dtype =
        x.type().origin == Origin::Weak ? default_dtype(x.dtype(), x.graph().default_float()) : x.dtype();
    if (x.type().origin != Origin::Data) x = tracer.convert(x, dtype);
    function().outputs.push_back({x, is_wrapped || options_.host_io ? Place::Host : Place::Device});
  }

  const FrontendOptions& options_;
  Interpreter interpreter_;
  Scope* globals_ = nullptr;
  Closure entry_{};
  Signature signature_;
};

void warn_of_wide_arrays(const Function& function, std::vector<std::string>& warnings) {
  if (function.graph->default_float() == DType::F64) return;
  for (const Value node : live_nodes(function)) {
    for (Value operand : node->operands) {
      while (kind(operand.op()) == OpKind::View) operand = operand[0];
      const bool is_loaded = operand.op() == Op::Array && operand.type().origin == Origin::Data;
      if (!is_loaded || !is_double(operand.dtype()) || !is_double(node.dtype()) || kind(node.op()) == OpKind::View)
        continue;
      const std::string warning = render_diagnostic(
          operand->location, "warning",
          text("this {} array widens '{}'; .astype(f32) would prevent that", operand.dtype(), function.name));
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
  }
}

}  // namespace

Module elaborate(std::shared_ptr<const Source> source, const FrontendOptions& options) {
  Module module{.name = std::filesystem::path(source->path).stem().string()};
  Files files(std::move(source));
  module.docstring = files.main().docstring;
  const std::vector<const syntax::Function*> entries = choose_entries(files.main(), options);
  const DType assumed_float = options.default_float.value_or(DType::F32);
  if (entries.empty()) {
    Elaboration(files, options, assumed_float).run_top_level();
    module.warnings.push_back(render_diagnostic({files.main().source, 1, 1}, "warning", no_entry));
  }

  std::set<std::string> bound;
  for (const syntax::Function* entry : entries) {
    // The file's constants have the default float, which follows from a signature that may use them.
    auto elaboration = std::make_unique<Elaboration>(files, options, assumed_float);
    for (const std::string& name : elaboration->declare(*entry).bound_names) bound.insert(name);
    if (!options.default_float && elaboration->has_double_tensor()) {
      elaboration = std::make_unique<Elaboration>(files, options, DType::F64);
      elaboration->declare(*entry);
    }
    warn_of_wide_arrays(module.entries.emplace_back(elaboration->trace()), module.warnings);
  }
  for (const auto& [name, value] : options.bindings)
    if (!bound.contains(name))
      throw Error("--bind names '{}', which is no size or scalar parameter", name).blame(Fault::Usage);
  module.dependencies = files.dependencies();
  return module;
}

}  // namespace ingot
