#include "codegen/host/interface.h"

#include <ingot/module.h>

#include <algorithm>
#include <array>

#include "codegen/host/frame.h"
#include "codegen/scalar/c_printer.h"

namespace ingot::codegen::host {
namespace {

using scalar::Type;

constexpr Type status_type{.element = DType::I32, .c_name = "ingot_status"};
constexpr int64_t words_per_value = sizeof(ingot_value) / sizeof(int64_t);
static_assert(offsetof(ingot_value, as) == sizeof(int64_t));

struct CParameter {
  std::string name;
  Type type;
};

// An argument as C passes it: a complex scalar in two parts, anything else in one.
struct CArgument {
  ingot_value_kind kind;
  std::vector<CParameter> parts;
};

// The functions that an entry has, beside the one that gives its descriptor.
struct Form {
  std::string EntryNames::* name;
  const char* member;
  size_t offset;
  bool takes_results;
  std::optional<CParameter> answer;
};

const std::array<Form, 4>& forms() {
  static const std::array<Form, 4> all{{
      {&EntryNames::call, INGOT_RUNTIME_MEMBER(call), true},
      {&EntryNames::prepare, INGOT_RUNTIME_MEMBER(prepare), false},
      {&EntryNames::shapes, INGOT_RUNTIME_MEMBER(result_shapes), false, CParameter{"sizes", Type::pointer(DType::I64)}},
      {&EntryNames::workspace, INGOT_RUNTIME_MEMBER(workspace_size), false,
       CParameter{"bytes", Type::opaque("size_t")}},
  }};
  return all;
}

ingot_value_kind kind_of(DType dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? INGOT_VALUE_COMPLEX : INGOT_VALUE_REAL;
  return is_unsigned(dtype) ? INGOT_VALUE_UNSIGNED : INGOT_VALUE_INTEGER;
}

std::vector<CArgument> arguments_of(const Function& entry, const Form& form) {
  const Type tensor = Type::opaque("const DLTensor");
  std::vector<CArgument> arguments;
  for (const Parameter& parameter : entry.parameters) {
    std::string name = parameter.name;
    std::ranges::replace(name, '.', '_');
    const Type part{held_dtype(parameter.type.dtype)};
    if (!parameter.is_scalar())
      arguments.push_back({INGOT_VALUE_TENSOR, {{name, tensor}}});
    else if (is_complex(parameter.type.dtype))
      arguments.push_back({INGOT_VALUE_COMPLEX, {{name + "_real", part}, {name + "_imag", part}}});
    else
      arguments.push_back({kind_of(parameter.type.dtype), {{name, part}}});
  }
  for (int position = 0; position < entry.result_count() && form.takes_results; ++position)
    arguments.push_back({INGOT_VALUE_TENSOR, {{text("out{}", position), tensor}}});
  return arguments;
}

// The name has been taken already.
scalar::Function& add_exported(scalar::Module& module, const std::string& name, const Type& result) {
  return module.functions.emplace_back(scalar::Function{name, scalar::Function::Kind::Exported, {}, result});
}

void write_form(scalar::Function& function, const Function& entry, const Form& form, const std::string& descriptor) {
  Builder builder(function);
  const Expr context = builder.parameter("context", Type::opaque("ingot_context"));
  const std::vector<CArgument> arguments = arguments_of(entry, form);
  const Expr values =
      builder.array("values", DType::I64, words_per_value * std::max<int64_t>(std::ssize(arguments), 1));
  builder.when(equal(convert(context, Type{DType::I64}), 0),
               [&] { builder.leave(builder.integer(INGOT_INVALID_ARGUMENT, DType::I32)); });
  // C compilers warn of an array that is passed on unset, even with a count of 0.
  if (arguments.empty()) builder.store(values, builder.integer(0), {builder.integer(0)});
  for (int64_t position = 0; position < std::ssize(arguments); ++position) {
    int64_t word = words_per_value * position;
    builder.store(values, builder.integer(word), {builder.integer(arguments[position].kind)});
    for (const auto& [name, type] : arguments[position].parts) {
      const Expr given = builder.parameter(scalar::user_name(name), type);
      builder.store(values, builder.integer(++word),
                    {to_bits(is_float(type.element) ? convert(given, DType::F64) : given, DType::I64)});
    }
  }
  const Expr table = builder.load(convert(context, Type::pointer(DType::I64, true)), builder.integer(0));
  std::vector operands{convert(table, Type::opaque("const ingot_runtime")).named("runtime"), context,
                       builder.symbol(descriptor, Type::opaque("const ingot_entry")),
                       convert(values, Type::opaque("const ingot_value")), builder.integer(std::ssize(arguments))};
  if (form.answer) operands.push_back(builder.parameter(form.answer->name, form.answer->type));
  builder.leave(
      builder
          .add(scalar::Code::CallRuntime, status_type, operands, {.literal = Integer{form.offset}, .text = form.member})
          .named("status"));
}

// The graph file's own name for a parameter, unless that may mean something else in C or C++.
std::string header_name(const std::string& wish, std::set<std::string>& taken) {
  constexpr std::string_view reserved =
      " I alignas alignof and_eq asm auto bitand bitor bool case catch char co_await co_return co_yield compl complex "
      "concept"
      " const const_cast consteval constexpr constinit decltype default delete do double dynamic_cast enum errno "
      "explicit"
      " export extern false float friend goto imaginary inline int linux long mutable namespace new noexcept noreturn "
      "not_eq"
      " nullptr operator or_eq private protected public register reinterpret_cast requires restrict short signed "
      "sizeof static"
      " static_assert static_cast stderr stdin stdout struct switch template this thread_local throw true typedef "
      "typeid"
      " typename typeof typeof_unqual union unix unsigned using virtual void volatile xor xor_eq DLTensor "
      "ingot_context ";
  std::string name = scalar::identifier(wish);
  const bool looks_like_macro =
      name.size() > 1 && std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
  if (looks_like_macro || name.ends_with("_t") || reserved.find(" " + name + " ") != std::string_view::npos)
    name += '_';
  while (!taken.insert(name).second) name += '_';
  return name;
}

void declare_form(scalar::Writer& w, const std::string& name, const Function& entry, const Form& form) {
  std::set<std::string> taken{"context"};
  if (form.answer) taken.insert(form.answer->name);
  std::vector<std::string> parameters{"ingot_context* context"};
  for (const CArgument& argument : arguments_of(entry, form))
    for (const CParameter& part : argument.parts)
      parameters.push_back(text("{} {}", spell_type(part.type), header_name(part.name, taken)));
  if (form.answer) parameters.push_back(text("{} {}", spell_type(form.answer->type), form.answer->name));
  w.list(text("INGOT_API ingot_status {}(", name), parameters, ");");
}

}  // namespace

PublicNames take_public_names(scalar::Module& module, const std::string& prefix,
                              std::span<const Function* const> entries) {
  PublicNames names{module.new_symbol(prefix + "_module")};
  for (const Function* entry : entries)
    names.entries.push_back({module.new_symbol(text("{}_{}", prefix, entry->name))});
  for (EntryNames& entry : names.entries) {
    entry.prepare = module.new_symbol(entry.call + "_prepare");
    entry.shapes = module.new_symbol(entry.call + "_shapes");
    entry.workspace = module.new_symbol(entry.call + "_workspace");
    entry.descriptor = module.new_symbol(entry.call + "_entry");
  }
  return names;
}

void write_accessor(scalar::Module& module, const std::string& name, const std::string& record, const char* c_type) {
  Builder builder(add_exported(module, name, Type::opaque(c_type)));
  builder.leave(builder.symbol(record, Type::opaque(c_type)));
}

void write_typed_functions(scalar::Module& module, const Function& entry, const EntryNames& names,
                           const std::string& descriptor) {
  for (const Form& form : forms())
    write_form(add_exported(module, names.*form.name, status_type), entry, form, descriptor);
  write_accessor(module, names.descriptor, descriptor, "const ingot_entry");
}

std::string print_header(const std::string& heading, const PublicNames& names,
                         std::span<const Function* const> entries) {
  scalar::Writer w;
  w.comment(heading + R"(

An entry's function takes its parameters, then its results, which the caller owns; tuples are flattened. The
others take the parameters alone: NAME_prepare readies a call, NAME_shapes writes the sizes of all results, and
NAME_workspace gives the bytes that a call takes from the context. NAME_entry gives what ingot_call takes.)");
  const std::string guard = text("INGOT_GENERATED_{}_H", names.accessor);
  w.line("#ifndef {}\n#define {}\n", guard, guard);
  w.line("#include <ingot/module.h>\n#include <stdbool.h>\n");
  w.line("#ifdef __cplusplus\nextern \"C\" {{\n#endif\n");
  w.line("INGOT_API const ingot_module* {}(void);", names.accessor);
  for (size_t i = 0; i < entries.size(); ++i) {
    w.line("");
    w.comment(signature(*entries[i]));
    if (!entries[i]->docstring.empty()) w.comment("\n" + entries[i]->docstring);
    for (const Form& form : forms()) declare_form(w, names.entries[i].*form.name, *entries[i], form);
    w.line("INGOT_API const ingot_entry* {}(void);", names.entries[i].descriptor);
  }
  w.line("\n#ifdef __cplusplus\n}}\n#endif\n\n#endif");
  return w.take();
}

}  // namespace ingot::codegen::host
