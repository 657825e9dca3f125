// Python's grammar of expressions and parameter lists.
#pragma once

#include "compiler/syntax/token_stream.h"
#include "compiler/syntax/tree.h"

namespace ingot::syntax {

class ExpressionParser {
 public:
  explicit ExpressionParser(TokenStream& tokens) : tokens_(tokens) {}

  ExpressionPtr expression();
  // One expression, or a tuple that needs no parentheses: `a, *b`.
  ExpressionPtr expression_list();
  // What stands between `for` and `in`. The caller checks that it can be assigned to.
  ExpressionPtr target_list();
  // Reads up to and including `closer`, and makes the parameters the function's first locals.
  void parameters(Function& function, std::string_view closer);

  bool at_expression() const;

 private:
  using Rule = ExpressionPtr (ExpressionParser::*)();

  ExpressionPtr tuple_or_single(Rule item);
  Expressions remaining_items(ExpressionPtr first, Rule item);
  ExpressionPtr starred_or(Rule operand, Rule otherwise);
  ExpressionPtr display_item();
  ExpressionPtr target_item();
  ExpressionPtr index_item();

  ExpressionPtr lambda();
  Parameter parameter(Parameter::Kind kind, bool annotated);

  ExpressionPtr disjunction();
  ExpressionPtr bitwise_or();
  ExpressionPtr operation(int weakest);
  ExpressionPtr operand(int weakest);
  ExpressionPtr comparison(ExpressionPtr first);

  ExpressionPtr primary();
  ExpressionPtr index();
  ExpressionPtr slice();
  Call call(ExpressionPtr callee);
  ExpressionPtr positional_argument(const Call& call);

  ExpressionPtr atom();
  ExpressionPtr parenthesised();
  ExpressionPtr list();
  ExpressionPtr comprehension(const Location& start, ExpressionPtr element);
  ExpressionPtr strings();
  ExpressionPtr field();
  void close(std::string_view closer);

  TokenStream& tokens_;
};

}  // namespace ingot::syntax
