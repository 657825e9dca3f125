#include "codegen/host/c_source.h"

#include <algorithm>

#include "codegen/prelude/embedded.h"
#include "codegen/scalar/c_printer.h"

namespace ingot::codegen::host {
namespace {

using scalar::Global;

std::string spell_field(const Global::Field& field, const scalar::Module& module) {
  if (const auto* number = std::get_if<int64_t>(&field))
    return scalar::spell_constant(Integer{*number}, fits(*number, DType::I32) ? DType::I32 : DType::I64);
  if (const auto* string = std::get_if<std::string>(&field)) return scalar::quoted(*string);
  const std::string& symbol = std::get<Global::Address>(field).symbol;
  return symbol.empty() ? "NULL" : address_of(module, symbol);
}

void print_global(scalar::Writer& w, const Global& global, const scalar::Module& module) {
  std::vector<std::string> items;
  for (const Global::Field& field : global.fields) items.push_back(spell_field(field, module));
  if (global.kind == Global::Kind::Words)
    return w.list(text("static const int64_t {}[] = {{", global.name), items, "};");
  if (global.kind == Global::Kind::Record)
    return w.list(text("static const {} {} = {{", global.c_type, global.name), items, "};");
  if (global.kind == Global::Kind::List)
    return w.list(text("static const {}* const {}[] = {{", global.c_type, global.name), items, "};");
  for (const unsigned char byte : global.bytes) items.push_back(std::to_string(byte));
  if (items.empty()) items.emplace_back("0");
  w.list(text("static const unsigned char {}[] __attribute__((aligned(16))) = {{", global.name), items, "};");
}

}  // namespace

std::string print_source(const scalar::Module& module, const std::string& heading, const std::string& finder) {
  scalar::Writer w;
  w.comment(heading);
  w.line("");
  w.verbatim(prelude("c_prelude.h"));
  w.line("");
  // The descriptors are lists of words, whatever arrays their fields form.
  w.line("#pragma GCC diagnostic ignored \"-Wmissing-braces\"");
  w.line("void* {}(int64_t kernel);", finder);

  // Data that refers to nothing later goes before the functions; the rest is declared there and defined after them.
  std::set<std::string> defined{""};
  std::vector<const Global*> late;
  for (const Global& global : module.globals) {
    const auto is_defined = [&](const Global::Field& field) {
      const auto* address = std::get_if<Global::Address>(&field);
      return address == nullptr || defined.contains(address->symbol);
    };
    if (std::ranges::all_of(global.fields, is_defined)) {
      print_global(w, global, module);
      defined.insert(global.name);
      continue;
    }
    if (global.kind == Global::Kind::Record) w.line("static const {} {};", global.c_type, global.name);
    late.push_back(&global);
  }
  for (const scalar::Function& function : module.functions) {
    w.line("");
    const char* linkage = function.kind == scalar::Function::Kind::Exported ? "INGOT_API" : "static";
    print_function(w, module, function, text("{} {}", linkage, function.result ? spell_type(*function.result) : "void"),
                   "restrict");
  }
  w.line("");
  for (const Global* global : late) print_global(w, *global, module);
  return w.take();
}

}  // namespace ingot::codegen::host
