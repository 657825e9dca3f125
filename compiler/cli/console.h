// Standard output is for what was asked for, and standard error for remarks about it.
#pragma once

#include <string>

namespace ingot::cli {

// Throws if the text can't be written. A reader that has left, as `head` does, is no failure.
void write_output(std::string_view text);
void write_diagnostic(std::string_view rendered);
void write_note(const std::string& message);

}  // namespace ingot::cli
