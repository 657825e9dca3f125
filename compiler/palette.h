// Colours for a terminal.
#pragma once

#include "ir/diagnostic.h"

namespace ingot {

// ANSI's codes.
enum class Ink : uint8_t { Bold = 1, Faint = 2, Red = 31, Green = 32, Yellow = 33, Blue = 34, Magenta = 35, Cyan = 36 };

struct Palette {
  bool is_coloured = false;

  std::string operator()(Ink ink, std::string_view words) const {
    return is_coloured && !words.empty() ? text("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), words) : std::string(words);
  }
};

}  // namespace ingot
