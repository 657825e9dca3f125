// Standard output is for what was asked for, and standard error for remarks about it.
#pragma once

#include <string>
#include <thread>

#include "compiler/palette.h"

namespace ingot::cli {

// Throws if the text can't be written. A reader that has left, as `head` does, is no failure.
void write_output(std::string_view text);
void write_diagnostic(std::string_view rendered);
void write_note(const std::string& message);

// Plain, unless standard output is a terminal and NO_COLOR is not set.
Palette output_palette();

// While it lives, and once that has been for a second, a line on a terminal says what is taking the time.
class Progress {
 public:
  explicit Progress(std::string activity);

 private:
  std::jthread ticker_;
};

}  // namespace ingot::cli
