// UTF-8, and which characters may stand in a name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ir/diagnostic.h"

namespace ingot::syntax {

struct Decoded {
  char32_t code_point;
  size_t length;
};

inline bool is_continuation_byte(char byte) { return (byte & 0xC0) == 0x80; }
inline bool is_digit(char32_t c) { return '0' <= c && c <= '9'; }
// In Unicode's range, and no surrogate.
bool is_scalar_value(char32_t c);

// The first character of a text that is not empty, unless it is malformed.
std::optional<Decoded> decode_utf8(std::string_view bytes);
std::string encode_utf8(char32_t c);

// Beyond ASCII, everything outside the common blocks of spaces, punctuation and symbols counts as a letter.
bool is_name_character(char32_t c);

// For a character that starts no token. Names the look-alikes that come from pasting typeset code.
Error stray_character(const Location& at, char32_t c);

}  // namespace ingot::syntax
