#include "compiler/syntax/cursor.h"

#include "compiler/syntax/unicode.h"

namespace ingot::syntax {

Cursor::Cursor(std::shared_ptr<const Source> source) : rest_(source->text), location_{std::move(source), 1, 1} {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
  Cursor(*this).check_encoding();
}

void Cursor::check_encoding() {
  constexpr const char* advice = "a graph file is text, saved as UTF-8";
  const bool marked = rest_.starts_with("\xFF\xFE") || rest_.starts_with("\xFE\xFF");
  const bool half_nul = rest_.size() >= 4 && !peek(0) != !peek(1) && !peek(0) == !peek(2) && !peek(1) == !peek(3);
  if (marked || half_nul) throw Error(location_, "the file is UTF-16, not UTF-8").hint(advice);
  while (!at_end()) {
    const auto decoded = decode_utf8(rest_);
    if (!decoded)
      throw Error(location_, "invalid UTF-8 (byte {:#04x})", static_cast<unsigned char>(peek())).hint(advice);
    if (decoded->code_point == 0) throw Error(location_, "the file holds a NUL byte").hint(advice);
    for (size_t i = 0; i < decoded->length; ++i) next();
  }
}

char Cursor::peek(size_t ahead) const {
  if (ahead >= rest_.size()) return '\0';
  return rest_[ahead] == '\r' ? '\n' : rest_[ahead];
}

char32_t Cursor::peek_code_point() const { return at_end() ? 0 : decode_utf8(rest_).value().code_point; }

char Cursor::next() {
  if (at_end()) return '\0';
  const char byte = peek();
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  if (byte == '\n') {
    ++location_.line;
    location_.column = 1;
  } else if (!is_continuation_byte(byte)) {
    ++location_.column;
  }
  return byte;
}

std::string_view Cursor::take(size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  for (size_t i = 0; i < taken.size(); ++i) next();
  return taken;
}

bool Cursor::accept(std::string_view expected) {
  if (!rest_.starts_with(expected)) return false;
  take(expected.size());
  return true;
}

}  // namespace ingot::syntax
