#include "compiler/syntax/expression_parser.h"

#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>

#include "compiler/syntax/targets.h"

namespace ingot::syntax {
namespace {

using Kind = Token::Kind;
using enum Operator;

// Weakest first.
enum Precedence {
  Disjunction,
  Conjunction,
  Negation,
  Relation,
  BitwiseOr,
  BitwiseXor,
  BitwiseAnd,
  Shift,
  Sum,
  Product,
  Sign,
  Exponent
};

struct Binding {
  Operator op;
  Precedence precedence;
};

constexpr Binding prefix_operators[] = {{Not, Negation}, {Negate, Sign}, {Plus, Sign}, {Invert, Sign}};

// "is not" must be tried before "is".
constexpr Binding infix_operators[] = {
    {Or, Disjunction},        {And, Conjunction},     {Less, Relation},     {LessEqual, Relation}, {Greater, Relation},
    {GreaterEqual, Relation}, {Equal, Relation},      {NotEqual, Relation}, {IsNot, Relation},     {Is, Relation},
    {In, Relation},           {NotIn, Relation},      {BitOr, BitwiseOr},   {BitXor, BitwiseXor},  {BitAnd, BitwiseAnd},
    {ShiftLeft, Shift},       {ShiftRight, Shift},    {Add, Sum},           {Subtract, Sum},       {Multiply, Product},
    {Divide, Product},        {FloorDivide, Product}, {Modulo, Product},    {MatMul, Product},     {Power, Exponent},
};

bool is_two_words(Operator op) { return op == IsNot || op == NotIn; }

bool at_operator(const TokenStream& tokens, Operator op) {
  const std::string_view spelling = to_string(op);
  if (!is_two_words(op)) return tokens.at(spelling);
  const size_t space = spelling.find(' ');
  return tokens.at(spelling.substr(0, space)) && tokens.peek(1).is(spelling.substr(space + 1));
}

// The operator that comes next, if it is one of these and binds at least as tightly as `weakest`.
const Binding* next_operator(const TokenStream& tokens, std::span<const Binding> operators, int weakest) {
  for (const Binding& binding : operators)
    if (binding.precedence >= weakest && at_operator(tokens, binding.op)) return &binding;
  return nullptr;
}

template <class Node>
ExpressionPtr make(const Location& at, Node node) {
  return std::make_unique<const Expression>(at, std::move(node));
}

bool is_starred(const ExpressionPtr& item) { return std::holds_alternative<Starred>(item->node); }

ExpressionPtr unstarred(ExpressionPtr item) {
  if (is_starred(item)) throw Error(item->location, "a starred expression must be in a tuple, a list or a call");
  return item;
}

// The language has no dicts, but the library may pass keywords on.
bool accept_keyword_unpacking(TokenStream& tokens) {
  if (tokens.at("**") && !tokens.location().source->is_library)
    throw outside_language(tokens.location(), "'**' parameters and arguments (**kwargs)", "name each keyword");
  return tokens.accept("**");
}

void check_parameters(const std::vector<Parameter>& parameters) {
  constexpr size_t most = 4096;
  if (parameters.size() > most) throw Error(parameters[most].location, "a function can have {} parameters", most);
  std::unordered_set<std::string_view> names;
  bool seen_default = false;
  for (const auto& [at, name, kind, annotation, default_value] : parameters) {
    if (!names.insert(name).second) throw Error(at, "duplicate parameter '{}'", name);
    if (kind == Parameter::Kind::Variadic && default_value) throw Error(at, "'*{}' can't have a default", name);
    if (kind <= Parameter::Kind::Ordinary && seen_default && !default_value)
      throw Error(at, "parameter '{}' has no default, but follows one that has", name);
    seen_default |= default_value != nullptr;
  }
}

}  // namespace

bool ExpressionParser::at_expression() const {
  constexpr Kind kinds[] = {Kind::Name, Kind::Number, Kind::String, Kind::FormatStart};
  constexpr std::string_view starters[] = {"(", "[", "{", "*", "...", "None", "True", "False", "lambda", "await"};
  const auto at = [&](auto token) { return tokens_.at(token); };
  return std::ranges::any_of(kinds, at) || std::ranges::any_of(starters, at) ||
         next_operator(tokens_, prefix_operators, Disjunction);
}

ExpressionPtr ExpressionParser::expression_list() { return tuple_or_single(&ExpressionParser::display_item); }
ExpressionPtr ExpressionParser::target_list() { return tuple_or_single(&ExpressionParser::target_item); }

ExpressionPtr ExpressionParser::tuple_or_single(Rule item) {
  const Location& start = tokens_.location();
  ExpressionPtr first = (this->*item)();
  if (!tokens_.at(",")) return unstarred(std::move(first));
  return make(start, Tuple{remaining_items(std::move(first), item)});
}

// Allows a trailing comma.
Expressions ExpressionParser::remaining_items(ExpressionPtr first, Rule item) {
  Expressions items;
  items.push_back(std::move(first));
  const bool slices = item == &ExpressionParser::index_item;
  while (tokens_.accept(",") && (at_expression() || (slices && tokens_.at(":")))) items.push_back((this->*item)());
  return items;
}

ExpressionPtr ExpressionParser::starred_or(Rule operand, Rule otherwise) {
  const Location& start = tokens_.location();
  return tokens_.accept("*") ? make(start, Starred{(this->*operand)()}) : (this->*otherwise)();
}

ExpressionPtr ExpressionParser::display_item() {
  return starred_or(&ExpressionParser::bitwise_or, &ExpressionParser::expression);
}
ExpressionPtr ExpressionParser::target_item() {
  return starred_or(&ExpressionParser::bitwise_or, &ExpressionParser::bitwise_or);
}
ExpressionPtr ExpressionParser::index_item() {
  return starred_or(&ExpressionParser::expression, &ExpressionParser::slice);
}

ExpressionPtr ExpressionParser::expression() {
  if (tokens_.at("lambda")) return lambda();
  const Location& start = tokens_.location();
  ExpressionPtr value = disjunction();
  if (!tokens_.accept("if")) return value;
  const TokenStream::Nesting nesting(tokens_);
  ExpressionPtr condition = disjunction();
  tokens_.expect("else");
  return make(start, Conditional{std::move(condition), std::move(value), expression()});
}

ExpressionPtr ExpressionParser::lambda() {
  const TokenStream::Nesting nesting(tokens_);
  const Location& start = tokens_.next().location;
  auto function = std::make_unique<Function>(start, "<lambda>");
  parameters(*function, ":");
  const Location& body_start = tokens_.location();
  function->body.push_back({body_start, Return{expression()}});
  return make(start, Lambda{std::move(function)});
}

void ExpressionParser::parameters(Function& function, std::string_view closer) {
  using enum Parameter::Kind;
  const bool annotated = closer != ":";
  std::vector<Parameter>& list = function.parameters;
  Parameter::Kind kind = Ordinary;
  while (!tokens_.at(closer)) {
    const Location& at = tokens_.location();
    if (accept_keyword_unpacking(tokens_)) {
      list.push_back(parameter(Keywords, annotated));
    } else if (tokens_.accept("/")) {
      if (list.empty() || list.front().kind != Ordinary || kind != Ordinary)
        throw Error(at, "'/' may appear once, after a parameter and before '*'");
      for (Parameter& earlier : list) earlier.kind = PositionalOnly;
    } else if (tokens_.accept("*")) {
      if (std::exchange(kind, KeywordOnly) == KeywordOnly) throw Error(at, "'*' may appear only once among parameters");
      if (tokens_.at(closer) || (tokens_.at(",") && tokens_.peek(1).is(closer)))
        throw Error(at, "a named parameter must follow a bare '*'");
      if (!tokens_.at(",")) list.push_back(parameter(Variadic, annotated));
    } else {
      list.push_back(parameter(kind, annotated));
    }
    if (!tokens_.accept(",")) break;
  }
  close(closer);
  check_parameters(list);
  for (const Parameter& each : list) function.locals.push_back(each.name);
}

Parameter ExpressionParser::parameter(Parameter::Kind kind, bool annotated) {
  const Token& name = tokens_.expect(Kind::Name, "a parameter's name");
  Parameter parsed{name.location, name.text, kind};
  if (annotated && tokens_.accept(":")) parsed.annotation = expression();
  if (tokens_.accept("=")) parsed.default_value = expression();
  return parsed;
}

ExpressionPtr ExpressionParser::disjunction() { return operation(Disjunction); }
ExpressionPtr ExpressionParser::bitwise_or() { return operation(BitwiseOr); }

// Precedence climbing: reads every operator that binds at least as tightly as `weakest`.
ExpressionPtr ExpressionParser::operation(int weakest) {
  const TokenStream::Nesting nesting(tokens_);
  TokenStream::Chain chain(tokens_);
  ExpressionPtr left = operand(weakest);
  while (const Binding* infix = next_operator(tokens_, infix_operators, weakest)) {
    const Location& at = tokens_.location();
    if (infix->precedence == Relation) {
      left = comparison(std::move(left));
    } else {
      tokens_.next();
      // `**` groups to the right, and takes a sign there: `a ** -b ** c`.
      ExpressionPtr right = operation(infix->op == Power ? Sign : infix->precedence + 1);
      left = make(at, Binary{infix->op, std::move(left), std::move(right)});
    }
    chain.link(at);
  }
  return left;
}

ExpressionPtr ExpressionParser::operand(int weakest) {
  const Binding* prefix = next_operator(tokens_, prefix_operators, weakest);
  if (!prefix) return primary();
  const Location& at = tokens_.next().location;
  return make(at, Unary{prefix->op, operation(prefix->precedence)});
}

ExpressionPtr ExpressionParser::comparison(ExpressionPtr first) {
  const Location& at = tokens_.location();
  Comparison chained;
  chained.operands.push_back(std::move(first));
  while (const Binding* relation = next_operator(tokens_, infix_operators, Relation)) {
    tokens_.next();
    if (is_two_words(relation->op)) tokens_.next();
    chained.ops.push_back(relation->op);
    chained.operands.push_back(bitwise_or());
  }
  return make(at, std::move(chained));
}

ExpressionPtr ExpressionParser::primary() {
  TokenStream::Chain chain(tokens_);
  const Location& start = tokens_.location();
  ExpressionPtr value = atom();
  while (true) {
    if (tokens_.accept(".")) {
      const Token& name = tokens_.expect(Kind::Name, "an attribute's name");
      value = make(name.location, Attribute{std::move(value), name.text});
    } else if (tokens_.accept("(")) {
      value = make(start, call(std::move(value)));
    } else if (tokens_.accept("[")) {
      value = make(start, Subscript{std::move(value), index()});
    } else {
      return value;
    }
    chain.link(value->location);
  }
}

ExpressionPtr ExpressionParser::index() {
  const Location& start = tokens_.location();
  ExpressionPtr value = index_item();
  if (tokens_.at(",") || is_starred(value))
    value = make(start, Tuple{remaining_items(std::move(value), &ExpressionParser::index_item)});
  close("]");
  return value;
}

ExpressionPtr ExpressionParser::slice() {
  const Location& start = tokens_.location();
  Slice bounds{tokens_.at(":") ? nullptr : expression()};
  if (!tokens_.accept(":")) return std::move(bounds.start);
  if (at_expression()) bounds.stop = expression();
  if (tokens_.accept(":") && at_expression()) bounds.step = expression();
  return make(start, std::move(bounds));
}

Call ExpressionParser::call(ExpressionPtr callee) {
  Call parsed{std::move(callee)};
  std::unordered_set<std::string_view> keywords;
  while (!tokens_.at(")")) {
    if (accept_keyword_unpacking(tokens_)) {
      parsed.keywords.push_back({tokens_.location(), "", expression()});
    } else if (tokens_.peek(1).is("=")) {
      const Token& name = tokens_.expect(Kind::Name, "an argument's name");
      if (!keywords.insert(name.text).second)
        throw Error(name.location, "keyword argument '{}' is repeated", name.text);
      tokens_.next();
      parsed.keywords.push_back({name.location, name.text, expression()});
    } else {
      parsed.positional.push_back(positional_argument(parsed));
    }
    if (!tokens_.accept(",")) break;
  }
  close(")");
  return parsed;
}

ExpressionPtr ExpressionParser::positional_argument(const Call& call) {
  const Location& start = tokens_.location();
  ExpressionPtr argument = starred_or(&ExpressionParser::expression, &ExpressionParser::expression);
  if (!call.keywords.empty() && !is_starred(argument))
    throw Error(start, "a positional argument can't follow a keyword argument");
  if (!tokens_.at("for")) return argument;
  argument = comprehension(start, std::move(argument));
  if (!call.positional.empty() || tokens_.at(","))
    throw Error(start, "a generator expression needs its own parentheses unless it is the only argument");
  return argument;
}

ExpressionPtr ExpressionParser::atom() {
  const Location& at = tokens_.location();
  if (tokens_.at(Kind::Name)) return make(at, Name{tokens_.next().text});
  if (tokens_.at(Kind::Number)) return make(at, NumberLiteral{tokens_.next().number});
  if (tokens_.at(Kind::String) || tokens_.at(Kind::FormatStart)) return strings();
  if (tokens_.at("(")) return parenthesised();
  if (tokens_.at("[")) return list();
  if (tokens_.accept("None")) return make(at, NoneLiteral{});
  if (tokens_.accept("...")) return make(at, EllipsisLiteral{});
  if (tokens_.accept("True")) return make(at, BoolLiteral{true});
  if (tokens_.accept("False")) return make(at, BoolLiteral{false});
  throw tokens_.unexpected("an expression");
}

ExpressionPtr ExpressionParser::parenthesised() {
  const Location& start = tokens_.next().location;
  if (tokens_.accept(")")) return make(start, Tuple{});
  ExpressionPtr value = display_item();
  if (tokens_.at("for")) {
    value = comprehension(start, std::move(value));
  } else if (tokens_.at(",")) {
    value = make(start, Tuple{remaining_items(std::move(value), &ExpressionParser::display_item)});
  }
  close(")");
  return unstarred(std::move(value));
}

ExpressionPtr ExpressionParser::list() {
  const Location& start = tokens_.next().location;
  if (tokens_.accept("]")) return make(start, List{});
  ExpressionPtr first = display_item();
  ExpressionPtr value = tokens_.at("for")
                            ? comprehension(start, std::move(first))
                            : make(start, List{remaining_items(std::move(first), &ExpressionParser::display_item)});
  close("]");
  return value;
}

ExpressionPtr ExpressionParser::comprehension(const Location& start, ExpressionPtr element) {
  if (is_starred(element)) throw Error(element->location, "a comprehension's element can't be starred");
  TokenStream::Chain chain(tokens_);
  Comprehension parsed{std::move(element)};
  while (tokens_.accept("for")) {
    Comprehension::Clause clause{target_list()};
    check_target(*clause.target);
    tokens_.expect("in");
    clause.iterable = disjunction();
    while (tokens_.accept("if")) clause.conditions.push_back(disjunction());
    chain.link(clause.target->location);
    parsed.clauses.push_back(std::move(clause));
  }
  return make(start, std::move(parsed));
}

// Adjacent literals are one string, which is formatted if any of them is.
ExpressionPtr ExpressionParser::strings() {
  const Location& start = tokens_.location();
  std::string pending;
  Expressions parts;
  const auto flush = [&] {
    if (!pending.empty()) parts.push_back(make(start, StringLiteral{std::exchange(pending, {})}));
  };
  bool formatted = false;
  while (tokens_.at(Kind::String) || tokens_.at(Kind::FormatStart)) {
    if (tokens_.at(Kind::String)) {
      pending += tokens_.next().text;
      continue;
    }
    formatted = true;
    for (tokens_.next(); !tokens_.accept(Kind::FormatEnd);) {
      if (tokens_.at(Kind::String)) {
        pending += tokens_.next().text;
      } else {
        flush();
        parts.push_back(field());
      }
    }
  }
  if (!formatted) return make(start, StringLiteral{std::move(pending)});
  flush();
  return make(start, FormattedString{std::move(parts)});
}

ExpressionPtr ExpressionParser::field() {
  tokens_.next();
  ExpressionPtr value = expression_list();
  while (tokens_.at(Kind::FieldStart)) field();  // of the format spec, which is dropped
  tokens_.expect(Kind::FieldEnd, "'}'");
  return value;
}

void ExpressionParser::close(std::string_view closer) {
  if (!tokens_.accept(closer)) throw tokens_.unexpected(text("',' or '{}'", closer));
}

}  // namespace ingot::syntax
