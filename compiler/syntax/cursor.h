// A position in a source text, which knows its line and column.
#pragma once

#include <string_view>

#include "ir/diagnostic.h"

namespace ingot::syntax {

class Cursor {
 public:
  // Refuses a text that is not UTF-8 or holds a NUL, and steps over a byte-order mark.
  explicit Cursor(std::shared_ptr<const Source> source);

  const Location& location() const { return location_; }
  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

  // Every line ending reads as '\n', and the end as '\0'.
  char peek(size_t ahead = 0) const;
  char32_t peek_code_point() const;

  // Steps over one byte or one line ending.
  char next();
  // Steps over `count` bytes of one line.
  std::string_view take(size_t count);
  bool accept(std::string_view expected);

 private:
  void check_encoding();

  std::string_view rest_;
  Location location_;
};

}  // namespace ingot::syntax
