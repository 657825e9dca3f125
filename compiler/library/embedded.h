// The graph files of this folder, which the build embeds in the compiler.
#pragma once

#include <span>
#include <string_view>
#include <utility>

namespace ingot {

// Paths relative to this folder, and contents.
std::span<const std::pair<std::string_view, std::string_view>> library_files();

}  // namespace ingot
