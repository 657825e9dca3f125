// Indented source text.
#pragma once

#include <functional>

#include "ir/diagnostic.h"

namespace ingot::scalar {

class Writer {
 public:
  // What a #line directive is to call a graph file.
  using FileNamer = std::function<std::string(const Source&)>;

  // Without a namer, there are no such directives.
  explicit Writer(FileNamer name_file = {}) : name_file_(std::move(name_file)) {}

  bool marks_lines() const { return static_cast<bool>(name_file_); }
  // The lines of code that follow came from there.
  void attribute_to(const Location& at);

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

  FileNamer name_file_;
  Location origin_;
  std::string directive_;  // for the origin. A compiler counts on from it, so each line of code repeats it
  std::string text_;
  size_t depth_ = 0;
};

// As a C string literal.
std::string quoted(std::string_view bytes);

}  // namespace ingot::scalar
