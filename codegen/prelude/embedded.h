// The fixed code at the top of generated sources, which the build embeds in the compiler.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

namespace ingot {

std::span<const std::pair<std::string_view, std::string_view>> prelude_files();

inline std::string_view prelude(std::string_view name) {
  return std::ranges::find(prelude_files(), name, &std::pair<std::string_view, std::string_view>::first)->second;
}

}  // namespace ingot
