// The parser's place among the tokens, and its limits on the depth of the tree.
#pragma once

#include <vector>

#include "compiler/syntax/lexer.h"

namespace ingot::syntax {

// Limits left-leaning chains (`a + b + c`, `a.b().c`, `elif`), which are parsed in a loop but walked by recursion.
constexpr int max_links = 5000;

class TokenStream {
 public:
  explicit TokenStream(std::shared_ptr<const Source> source) : tokens_(tokenize(std::move(source))) {}

  // End repeats for ever.
  const Token& peek(size_t ahead = 0) const;
  const Token& next();
  const Location& location() const { return peek().location; }

  bool at(std::string_view spelling) const { return peek().is(spelling); }
  bool at(Token::Kind kind) const { return peek().kind == kind; }
  bool accept(std::string_view spelling);
  bool accept(Token::Kind kind);
  void expect(std::string_view spelling);
  const Token& expect(Token::Kind kind, std::string_view description);

  // "expected ..., but found ...", unless the next token belongs to a part of Python that the language lacks.
  Error unexpected(std::string_view expected) const;

  // One level of recursion in the parser, for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(TokenStream& stream);
    Nesting(const Nesting&) = delete;
    ~Nesting() { --stream_.nesting_; }

   private:
    TokenStream& stream_;
  };

  // Each link stands on the tallest chain parsed so far in this one's lifetime, so the limit holds along any path.
  class Chain {
   public:
    explicit Chain(TokenStream& stream);
    Chain(const Chain&) = delete;
    ~Chain();
    void link(const Location& at);

   private:
    TokenStream& stream_;
    int outer_links_;
  };

 private:
  std::vector<Token> tokens_;
  size_t position_ = 0;
  int nesting_ = 0;
  int links_ = 0;
};

// For valid Python that the language leaves out. `constructs` is a plural: "decorators".
Error outside_language(const Location& at, std::string_view constructs, std::string_view advice = {});

}  // namespace ingot::syntax
