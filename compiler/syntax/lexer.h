// Splits a source into Python's tokens.
#pragma once

#include <string>
#include <vector>

#include "ir/diagnostic.h"
#include "ir/literal.h"

namespace ingot::syntax {

// Limits how deep brackets, blocks and prefix operators nest, and so how deep the lexer and the parser recurse.
constexpr int max_nesting = 200;

struct Token {
  // An f-string is FormatStart, then Strings and fields, then FormatEnd. A field is FieldStart, the tokens of its
  // expression, the fields of its format spec, and FieldEnd.
  enum class Kind : uint8_t {
    Name,
    Keyword,
    Symbol,
    Number,
    String,
    FormatStart,
    FormatEnd,
    FieldStart,
    FieldEnd,
    Newline,
    Indent,
    Dedent,
    End
  };

  Kind kind;
  Location location;
  std::string text;  // the value of a String, otherwise the spelling
  Literal number;

  // Whether this is the given keyword or symbol.
  bool is(std::string_view spelling) const {
    return (kind == Kind::Keyword || kind == Kind::Symbol) && text == spelling;
  }
};

// Brackets are balanced, as are Indent and Dedent. Each logical line ends in Newline, and the last token is End.
std::vector<Token> tokenize(std::shared_ptr<const Source> source);

Error nested_too_deeply(const Location& at);

}  // namespace ingot::syntax
