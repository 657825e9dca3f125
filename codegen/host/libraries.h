// An object file as a library.
#pragma once

#include <optional>
#include <string>

namespace ingot::codegen::host {

std::string make_static_library(const std::string& object, const std::string& member_name);

// Exports the function `accessor` under INGOT_MODULE_SYMBOL too. Nothing, where the system has no C compiler to link
// with.
std::optional<std::string> make_shared_library(std::string object, const std::string& soname,
                                               const std::string& accessor);

}  // namespace ingot::codegen::host
