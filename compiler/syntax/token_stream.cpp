#include "compiler/syntax/token_stream.h"

#include <algorithm>
#include <utility>

namespace ingot::syntax {
namespace {

struct Omission {
  std::string_view token, constructs, advice;
};

constexpr Omission omissions[] = {
    {"try", "'try' statements", "there are no exceptions; attempt(f, *args) tells whether a factorisation succeeded"},
    {"raise", "'raise' statements", "write `assert condition, \"message\"`"},
    {"with", "'with' statements", ""},
    {"class", "'class' definitions", "use functions and tuples"},
    {"del", "'del' statements", "memory is released after a value's last use"},
    {"global", "'global' statements", "pass the value in and return the new one"},
    {"nonlocal", "'nonlocal' statements", "pass the value in and return the new one"},
    {"yield", "'yield' expressions", "build a list and return it"},
    {"async", "'async' functions and loops", ""},
    {"await", "'await' expressions", ""},
    {":=", "assignment expressions (the walrus, ':=')", "assign in a statement of its own"},
    {"{", "dict and set displays", "use a tuple or a list"},
};

std::string describe(const Token& token) {
  switch (token.kind) {
    case Token::Kind::String:
    case Token::Kind::FormatStart: return "a string";
    case Token::Kind::Newline: return "the end of the line";
    case Token::Kind::Indent: return "an indented line";
    case Token::Kind::Dedent: return "the end of the block";
    case Token::Kind::End: return "the end of the file";
    case Token::Kind::Keyword: return text("the keyword '{}'", token.text);
    default: return text("'{}'", token.text);
  }
}

}  // namespace

const Token& TokenStream::peek(size_t ahead) const { return tokens_[std::min(position_ + ahead, tokens_.size() - 1)]; }

const Token& TokenStream::next() {
  const Token& token = peek();
  ++position_;
  return token;
}

bool TokenStream::accept(std::string_view spelling) {
  if (!at(spelling)) return false;
  next();
  return true;
}

bool TokenStream::accept(Token::Kind kind) {
  if (!at(kind)) return false;
  next();
  return true;
}

void TokenStream::expect(std::string_view spelling) {
  if (!accept(spelling)) throw unexpected(text("'{}'", spelling));
}

const Token& TokenStream::expect(Token::Kind kind, std::string_view description) {
  if (at(kind)) return next();
  if (at(Token::Kind::Keyword) && kind == Token::Kind::Name)
    throw Error(location(), "'{}' is a keyword, so it can't be {}", peek().text, description);
  throw unexpected(description);
}

Error TokenStream::unexpected(std::string_view expected) const {
  for (const auto& [token, constructs, advice] : omissions)
    if (at(token)) return outside_language(location(), constructs, advice);
  return Error(location(), "invalid syntax: expected {}, but found {}", expected, describe(peek()));
}

TokenStream::Nesting::Nesting(TokenStream& stream) : stream_(stream) {
  if (stream.nesting_ >= max_nesting) throw nested_too_deeply(stream.location());
  ++stream.nesting_;
}

TokenStream::Chain::Chain(TokenStream& stream) : stream_(stream), outer_links_(std::exchange(stream.links_, 0)) {}

TokenStream::Chain::~Chain() { stream_.links_ = std::max(stream_.links_, outer_links_); }

void TokenStream::Chain::link(const Location& at) {
  if (++stream_.links_ > max_links)
    throw Error(at, "this chain is too long: the limit is {} links", max_links)
        .hint("split it into several statements");
}

Error outside_language(const Location& at, std::string_view constructs, std::string_view advice) {
  return Error(at, "{} are not supported in the graph language", constructs).hint(std::string(advice));
}

}  // namespace ingot::syntax
