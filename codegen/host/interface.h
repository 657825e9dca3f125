// A module's C interface: typed functions that pack their arguments for the runtime, and the header that declares them.
#pragma once

#include "codegen/scalar/ir.h"
#include "ir/function.h"

namespace ingot::codegen::host {

struct EntryNames {
  std::string call, prepare, shapes, workspace, descriptor;
};

// Public names are taken before any other, so that they depend on the entries' names alone.
struct PublicNames {
  std::string accessor;
  std::vector<EntryNames> entries;
};
PublicNames take_public_names(scalar::Module& module, const std::string& prefix,
                              std::span<const Function* const> entries);

void write_typed_functions(scalar::Module& module, const Function& entry, const EntryNames& names,
                           const std::string& descriptor);
// An exported function that returns the address of a record.
void write_accessor(scalar::Module& module, const std::string& name, const std::string& record, const char* c_type);

std::string print_header(const std::string& heading, const PublicNames& names,
                         std::span<const Function* const> entries);

}  // namespace ingot::codegen::host
