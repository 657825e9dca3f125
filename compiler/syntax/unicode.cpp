#include "compiler/syntax/unicode.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace ingot::syntax {
namespace {

struct Range {
  char32_t first, last;
  bool holds(char32_t c) const { return first <= c && c <= last; }
};

constexpr Range symbol_blocks[] = {
    {0x80, 0xA9},     {0xAB, 0xB4},     {0xB6, 0xB6},     {0xB8, 0xB9},     {0xBB, 0xBF},     {0xD7, 0xD7},
    {0xF7, 0xF7},     {0x37E, 0x37E},   {0x1680, 0x1680}, {0x2000, 0x203E}, {0x2041, 0x2053}, {0x2055, 0x2070},
    {0x2072, 0x207E}, {0x2080, 0x208F}, {0x20A0, 0x20CF}, {0x2190, 0x2BFF}, {0x2E00, 0x3004}, {0x3008, 0x3020},
    {0xE000, 0xF8FF}, {0xFE10, 0xFE1F}, {0xFEFF, 0xFF0F}, {0xFF1A, 0xFF20}, {0xFFE0, 0xFFFF}, {0x1F000, 0x1FAFF},
};

struct LookAlike {
  Range range;
  const char* name;
  const char* advice;
};

constexpr LookAlike look_alikes[] = {
    {{0xA0, 0xA0}, "non-breaking space", "write an ordinary space"},
    {{0x202F, 0x202F}, "non-breaking space", "write an ordinary space"},
    {{0x2000, 0x200A}, "typographic space", "write an ordinary space"},
    {{0x200B, 0x200F}, "invisible character", "delete it"},
    {{0xFEFF, 0xFEFF}, "byte-order mark", "delete it"},
    {{0x2018, 0x201F}, "curly quote", "write a straight quote, ' or \""},
    {{0x2010, 0x2015}, "typographic dash", "write '-' for minus"},
    {{0x2212, 0x2212}, "typographic minus", "write '-'"},
    {{0xD7, 0xD7}, "multiplication sign", "write '*'"},
    {{0x2026, 0x2026}, "typographic ellipsis", "write '...'"},
};

size_t encoded_length(char32_t c) { return c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4; }

}  // namespace

bool is_scalar_value(char32_t c) { return c <= 0x10FFFF && !Range{0xD800, 0xDFFF}.holds(c); }

std::optional<Decoded> decode_utf8(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  const size_t length = std::countl_one(lead);
  if (length == 0) return Decoded{lead, 1};
  if (length == 1 || length > 4 || length > bytes.size()) return std::nullopt;
  char32_t c = lead & (0x7F >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if (!is_continuation_byte(byte)) return std::nullopt;
    c = c << 6 | (byte & 0x3F);
  }
  if (!is_scalar_value(c) || encoded_length(c) != length) return std::nullopt;
  return Decoded{c, length};
}

std::string encode_utf8(char32_t c) {
  const size_t length = encoded_length(c);
  std::string bytes(length, '\0');
  for (size_t i = length - 1; i > 0; --i, c >>= 6) bytes[i] = static_cast<char>(0x80 | (c & 0x3F));
  bytes[0] = static_cast<char>(length == 1 ? c : 0xFF00 >> length | c);
  return bytes;
}

bool is_name_character(char32_t c) {
  if (c < 0x80) return c == '_' || is_digit(c) || Range{'a', 'z'}.holds(c) || Range{'A', 'Z'}.holds(c);
  return std::ranges::none_of(symbol_blocks, [c](Range block) { return block.holds(c); });
}

Error stray_character(const Location& at, char32_t c) {
  const std::string code = text("U+{:04X}", static_cast<uint32_t>(c));
  for (const auto& [range, name, advice] : look_alikes)
    if (range.holds(c)) return Error(at, "invalid character: {} ({})", name, code).hint(advice);
  if (c < ' ' || Range{0x7F, 0x9F}.holds(c)) return Error(at, "invalid control character {}", code);
  return Error(at, "invalid character '{}' ({})", encode_utf8(c), code);
}

}  // namespace ingot::syntax
