#include "compiler/syntax/literals.h"

#include <locale.h>
#include <stdlib.h>

#include <algorithm>

#include "compiler/syntax/unicode.h"

namespace ingot::syntax {
namespace {

char lower(char c) { return 'A' <= c && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// Larger than any base if `c` is no digit.
size_t digit_value(char c) { return std::string_view("0123456789abcdef").find(lower(c)); }

// Drops the single underscores that may stand before digits.
std::string read_digits(Cursor& cursor, size_t base) {
  std::string digits;
  while (digit_value(cursor.peek(cursor.peek() == '_' ? 1 : 0)) < base) {
    cursor.accept("_");
    digits += cursor.next();
  }
  return digits;
}

size_t read_base(Cursor& cursor) {
  const char letter = cursor.peek() == '0' ? lower(cursor.peek(1)) : '\0';
  const size_t base = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
  if (base != 10) cursor.take(2);
  return base;
}

std::string read_fraction_and_exponent(Cursor& cursor) {
  std::string spelt;
  if (cursor.accept(".")) spelt = is_digit(cursor.peek()) ? "." + read_digits(cursor, 10) : ".";
  const size_t marker_length = cursor.peek(1) == '+' || cursor.peek(1) == '-' ? 2 : 1;
  if (lower(cursor.peek()) == 'e' && is_digit(cursor.peek(marker_length))) {
    spelt += cursor.take(marker_length);
    spelt += read_digits(cursor, 10);
  }
  return spelt;
}

Integer integer_value(const std::string& digits, size_t base, const Location& at) {
  if (base == 10 && digits.starts_with('0') && digits.find_first_not_of('0') != std::string::npos)
    throw Error(at, "a decimal integer can't have leading zeros").hint("an octal number starts with 0o");
  Integer value = 0;
  for (const char digit : digits)
    if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit_value(digit), &value))
      throw Error(at, "this integer is too large: it needs more than 127 bits").hint("write it as a float");
  return value;
}

// Unlike from_chars, strtod overflows to infinity and underflows to zero, as Python does.
double float_value(const std::string& spelt) {
  static const locale_t plain_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  return strtod_l(spelt.c_str(), nullptr, plain_locale);
}

// Python lets a keyword touch a number: `1if c else 2`.
bool may_follow_number(const Cursor& cursor) {
  constexpr std::string_view keywords[] = {"and", "else", "for", "if", "in", "is", "not", "or"};
  return !is_name_character(cursor.peek_code_point()) ||
         std::ranges::any_of(keywords, [&](std::string_view keyword) { return cursor.rest().starts_with(keyword); });
}

std::string read_character_code(Cursor& cursor, size_t base, int fewest, int most, const Location& at) {
  char32_t code = 0;
  int count = 0;
  for (; count < most && digit_value(cursor.peek()) < base; ++count) code = code * base + digit_value(cursor.next());
  if (count < fewest) throw Error(at, "this escape needs {} hexadecimal digits", fewest);
  if (!is_scalar_value(code)) throw Error(at, "this escape is not a Unicode character");
  return encode_utf8(code);
}

}  // namespace

Literal read_number(Cursor& cursor) {
  const Location start = cursor.location();
  const size_t base = read_base(cursor);
  const std::string whole = read_digits(cursor, base);
  const std::string tail = base == 10 ? read_fraction_and_exponent(cursor) : "";
  const bool imaginary = base == 10 && (cursor.accept("j") || cursor.accept("J"));
  if ((whole.empty() && tail.empty()) || !may_follow_number(cursor)) throw Error(start, "invalid number literal");
  if (imaginary) return std::complex(0.0, float_value(whole + tail));
  if (!tail.empty()) return float_value(whole + tail);
  return integer_value(whole, base, start);
}

std::string read_escape(Cursor& cursor) {
  constexpr std::string_view letters = "\\'\"abfnrtv";
  constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
  const Location start = cursor.location();
  cursor.next();
  if (cursor.peek() == '\n') {
    cursor.next();
    return "";
  }
  if (letters.find(cursor.peek()) != std::string_view::npos) return {meanings[letters.find(cursor.next())]};
  if (digit_value(cursor.peek()) < 8) return read_character_code(cursor, 8, 1, 3, start);
  if (cursor.accept("x")) return read_character_code(cursor, 16, 2, 2, start);
  if (cursor.accept("u")) return read_character_code(cursor, 16, 4, 4, start);
  if (cursor.accept("U")) return read_character_code(cursor, 16, 8, 8, start);
  if (cursor.peek() == 'N')
    throw Error(start, "named escapes (\\N) are not supported in the graph language")
        .hint("write the character itself");
  return "\\";
}

}  // namespace ingot::syntax
