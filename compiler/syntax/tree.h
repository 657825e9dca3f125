// The syntax tree of a graph file: the part of Python's that the language has.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/diagnostic.h"
#include "ir/literal.h"

namespace ingot::syntax {

struct Expression;
struct Statement;
using ExpressionPtr = std::unique_ptr<const Expression>;  // null where a part is left out
using Expressions = std::vector<ExpressionPtr>;
using Block = std::vector<Statement>;

enum class Operator : uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Modulo,
  Power,
  MatMul,
  ShiftLeft,
  ShiftRight,
  BitAnd,
  BitOr,
  BitXor,
  Negate,
  Plus,
  Invert,
  Not,
  And,
  Or,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Equal,
  NotEqual,
  Is,
  IsNot,
  In,
  NotIn,
};

// As it is written: "//", "not in".
std::string_view to_string(Operator op);

struct Parameter {
  enum class Kind : uint8_t { PositionalOnly, Ordinary, Variadic, KeywordOnly, Keywords };  // the last is the library's
  Location location;
  std::string name;
  Kind kind = Kind::Ordinary;
  ExpressionPtr annotation;
  ExpressionPtr default_value;
};

// A `def` or a `lambda`. A lambda is named "<lambda>" and its body is one Return.
struct Function {
  Location location;
  std::string name;
  std::vector<Parameter> parameters;
  ExpressionPtr returns;
  std::string docstring;  // taken out of the body
  Block body;
  // The parameters and every name that the body binds, without those of nested functions and comprehensions.
  std::vector<std::string> locals;
};

struct Name {
  std::string id;
};
struct NoneLiteral {};
struct EllipsisLiteral {};
struct BoolLiteral {
  bool value;
};
struct NumberLiteral {
  Literal value;
};
struct StringLiteral {
  std::string value;
};
struct FormattedString {
  Expressions parts;
};  // StringLiterals and the expressions between them
struct Tuple {
  Expressions items;
};
struct List {
  Expressions items;
};
struct Starred {
  ExpressionPtr value;
};
struct Unary {
  Operator op;
  ExpressionPtr operand;
};
struct Binary {
  Operator op;
  ExpressionPtr left, right;
};  // `and` and `or` too
struct Comparison {
  std::vector<Operator> ops;
  Expressions operands;
};
struct Conditional {
  ExpressionPtr condition, if_true, if_false;
};
struct Attribute {
  ExpressionPtr object;
  std::string name;
};
struct Subscript {
  ExpressionPtr object, index;
};
struct Slice {
  ExpressionPtr start, stop, step;
};
struct Lambda {
  std::unique_ptr<const Function> function;
};

struct Call {
  struct Keyword {
    Location location;
    std::string name;  // empty for the library's `**keywords`
    ExpressionPtr value;
  };
  ExpressionPtr callee;
  Expressions positional;
  std::vector<Keyword> keywords;
};

// A list comprehension or a generator expression.
struct Comprehension {
  struct Clause {
    ExpressionPtr target, iterable;
    Expressions conditions;
  };
  ExpressionPtr element;
  std::vector<Clause> clauses;
};

struct Expression {
  // Of the operator in a Binary or Comparison and of the name in an Attribute; otherwise of the first token.
  Location location;
  std::variant<Name, NoneLiteral, EllipsisLiteral, BoolLiteral, NumberLiteral, StringLiteral, FormattedString, Tuple,
               List, Starred, Unary, Binary, Comparison, Conditional, Attribute, Subscript, Slice, Lambda, Call,
               Comprehension>
      node;
};

struct Evaluate {
  ExpressionPtr value;
};
struct Assign {
  Expressions targets;
  ExpressionPtr value;
};  // `x: T = v` too, without its annotation
struct AugmentedAssign {
  ExpressionPtr target;
  Operator op;
  ExpressionPtr value;
};
struct Return {
  ExpressionPtr value;
};
struct If {
  ExpressionPtr condition;
  Block body, otherwise;
};  // `elif` nests
struct For {
  ExpressionPtr target, iterable;
  Block body, otherwise;
};
struct While {
  ExpressionPtr condition;
  Block body, otherwise;
};
struct Break {};
struct Continue {};
struct Pass {};
struct Assert {
  ExpressionPtr condition, message;
};
struct Define {
  std::unique_ptr<const Function> function;
};

struct ImportedName {
  Location location;
  std::string name;  // dotted in an Import; "*" in an ImportFrom of everything
  std::optional<std::string> alias;
};
struct Import {
  std::vector<ImportedName> modules;
};
struct ImportFrom {
  std::string module;
  std::vector<ImportedName> names;
};

struct Statement {
  Location location;
  std::variant<Evaluate, Assign, AugmentedAssign, Return, If, For, While, Break, Continue, Pass, Assert, Define, Import,
               ImportFrom>
      node;
};

struct File {
  std::shared_ptr<const Source> source;
  std::string docstring;
  Block body;
};

}  // namespace ingot::syntax
