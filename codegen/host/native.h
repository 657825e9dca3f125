// Machine code for the host, by LLVM.
#pragma once

#include <memory>

#include "codegen/scalar/ir.h"

namespace ingot::codegen::host {

constexpr std::string_view this_processor = "native";

// Position-independent code, whose late globals are still to be filled in. Takes the module's functions.
// See CodegenOptions::processor.
std::string compile_object(scalar::Module& module, std::string_view processor);

// Links it into this process and calls its function of this name, which takes nothing and gives a pointer.
// The code lives as long as that pointer.
std::shared_ptr<const void> load(std::string object, const std::string& accessor);

std::string llvm_version();

}  // namespace ingot::codegen::host
