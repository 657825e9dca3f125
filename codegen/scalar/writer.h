// Indented source text.
#pragma once

#include "ir/diagnostic.h"

namespace ingot::scalar {

class Writer {
 public:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
    write(text(pattern, std::forward<Arguments>(arguments)...));
  }

  // `opening {`, the body one level in, and `}`.
  template <class Body>
  void block(const std::string& opening, Body body) {
    write(opening + " {");
    indented(body);
    write("}");
  }

  template <class Body>
  void indented(Body body) {
    ++depth_;
    body();
    --depth_;
  }

  // Whatever the words are, they stay a comment.
  void comment(std::string_view words);
  // `opening`, then the items with commas between them, wrapped, then `closing`.
  void list(const std::string& opening, const std::vector<std::string>& items, const std::string& closing);
  void verbatim(std::string_view lines) { text_ += lines; }
  std::string take() { return std::move(text_); }

 private:
  void write(const std::string& line);

  std::string text_;
  size_t depth_ = 0;
};

// As a C string literal.
std::string quoted(std::string_view bytes);

}  // namespace ingot::scalar
