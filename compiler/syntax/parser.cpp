#include "compiler/syntax/parser.h"

#include <unordered_set>
#include <utility>

#include "compiler/syntax/expression_parser.h"
#include "compiler/syntax/targets.h"
#include "compiler/syntax/token_stream.h"

namespace ingot::syntax {
namespace {

using Kind = Token::Kind;
using Node = decltype(Statement::node);

std::optional<Operator> augmenting_operator(const Token& token) {
  using enum Operator;
  if (token.kind != Kind::Symbol) return std::nullopt;
  for (const Operator op : {Add, Subtract, Multiply, Divide, FloorDivide, Modulo, Power, MatMul, ShiftLeft, ShiftRight,
                            BitAnd, BitOr, BitXor})
    if (token.text == std::string(to_string(op)) + '=') return op;
  return std::nullopt;
}

std::string take_docstring(Block& body) {
  const auto* first = body.empty() ? nullptr : std::get_if<Evaluate>(&body.front().node);
  const auto* literal = first ? std::get_if<StringLiteral>(&first->value->node) : nullptr;
  if (!literal) return {};
  std::string docstring = literal->value;
  body.erase(body.begin());
  return docstring;
}

class StatementParser {
 public:
  explicit StatementParser(TokenStream& tokens) : tokens_(tokens), expressions_(tokens) {}

  Block statements_until(Kind end) {
    Block block;
    while (!tokens_.accept(end)) line(block);
    return block;
  }

 private:
  struct Scope {
    Function* function = nullptr;  // null at the top level
    std::unordered_set<std::string> bound;
    bool in_loop = false;
  };

  void bind(const std::vector<std::string>& names) {
    for (const std::string& name : names)
      if (scope_.function && scope_.bound.insert(name).second) scope_.function->locals.push_back(name);
  }

  void line(Block& block) {
    const Location& start = tokens_.location();
    refuse_misplaced_line();
    if (tokens_.at("if")) return block.push_back(if_statement());
    if (tokens_.accept("for")) return block.push_back({start, for_statement()});
    if (tokens_.accept("while")) return block.push_back({start, while_statement()});
    if (tokens_.accept("def")) return block.push_back({start, definition(start)});
    simple_statements(block);
  }

  void refuse_misplaced_line() const {
    const Location& at = tokens_.location();
    if (tokens_.at(Kind::Indent)) throw Error(at, "unexpected indent");
    if (tokens_.at("else") || tokens_.at("elif"))
      throw Error(at, "this '{}' follows no 'if' with the same indentation", tokens_.peek().text);
    if (tokens_.at("@")) throw outside_language(at, "decorators", "call the function instead: `g = grad(f)`");
    if (at_soft_keyword("match") && line_ends_in_colon())
      throw outside_language(at, "'match' statements", "use 'if' and 'elif'");
    if (at_soft_keyword("type") && tokens_.peek(1).kind == Kind::Name) throw outside_language(at, "'type' statements");
  }

  bool at_soft_keyword(std::string_view word) const { return tokens_.at(Kind::Name) && tokens_.peek().text == word; }

  bool line_ends_in_colon() const {
    size_t last = 0;
    while (tokens_.peek(last + 1).kind != Kind::Newline) ++last;
    return tokens_.peek(last).is(":");
  }

  Block suite(std::string_view keyword) {
    const TokenStream::Nesting nesting(tokens_);
    if (tokens_.at("=")) throw tokens_.unexpected("':'").hint("'==' compares");
    const Location& colon = tokens_.location();
    tokens_.expect(":");
    if (!tokens_.accept(Kind::Newline)) {
      Block block;
      simple_statements(block);
      return block;
    }
    if (!tokens_.accept(Kind::Indent))
      throw Error(only_the_end_is_left() ? colon : tokens_.location(),
                  "expected an indented block after '{}' on line {}", keyword, colon.line);
    return statements_until(Kind::Dedent);
  }

  bool only_the_end_is_left() const {
    size_t ahead = 0;
    while (tokens_.peek(ahead).kind == Kind::Dedent) ++ahead;
    return tokens_.peek(ahead).kind == Kind::End;
  }

  Block else_suite() { return tokens_.accept("else") ? suite("else") : Block{}; }

  Block loop_suite(std::string_view keyword) {
    const bool outer = std::exchange(scope_.in_loop, true);
    Block body = suite(keyword);
    scope_.in_loop = outer;
    return body;
  }

  Statement if_statement() {
    TokenStream::Chain chain(tokens_);
    Block outermost;
    Block* rest = &outermost;
    do {
      const Token& keyword = tokens_.next();
      rest->push_back({keyword.location, If{expressions_.expression(), suite(keyword.text)}});
      rest = &std::get<If>(rest->back().node).otherwise;
      chain.link(keyword.location);
    } while (tokens_.at("elif"));
    *rest = else_suite();
    return std::move(outermost.front());
  }

  For for_statement() {
    ExpressionPtr target = expressions_.target_list();
    bind(check_target(*target));
    tokens_.expect("in");
    return {std::move(target), expressions_.expression_list(), loop_suite("for"), else_suite()};
  }

  While while_statement() { return {expressions_.expression(), loop_suite("while"), else_suite()}; }

  Define definition(const Location& start) {
    auto function = std::make_unique<Function>(start, tokens_.expect(Kind::Name, "a function's name").text);
    bind({function->name});
    if (tokens_.at("[")) throw outside_language(tokens_.location(), "type parameters", "sizes need no declaration");
    tokens_.expect("(");
    expressions_.parameters(*function, ")");
    if (tokens_.accept("->")) function->returns = expressions_.expression();
    Scope outer = std::exchange(scope_, {function.get(), {function->locals.begin(), function->locals.end()}});
    function->body = suite("def");
    scope_ = std::move(outer);
    function->docstring = take_docstring(function->body);
    return {std::move(function)};
  }

  void simple_statements(Block& block) {
    do {
      const Location& start = tokens_.location();
      block.push_back({start, simple_statement()});
    } while (tokens_.accept(";") && !tokens_.at(Kind::Newline));
    tokens_.expect(Kind::Newline, "the end of the line");
  }

  Node simple_statement() {
    const Token& first = tokens_.peek();
    if ((first.is("break") || first.is("continue")) && !scope_.in_loop)
      throw Error(first.location, "'{}' is outside a loop", first.text);
    if (first.is("return") && !scope_.function) throw Error(first.location, "'return' is outside a function");
    if (tokens_.accept("pass")) return Pass{};
    if (tokens_.accept("break")) return Break{};
    if (tokens_.accept("continue")) return Continue{};
    if (tokens_.accept("return"))
      return Return{expressions_.at_expression() ? expressions_.expression_list() : nullptr};
    if (tokens_.accept("assert"))
      return Assert{expressions_.expression(), tokens_.accept(",") ? expressions_.expression() : nullptr};
    if (tokens_.accept("import")) return Import{imported_names(/*dotted=*/true)};
    if (tokens_.accept("from")) return import_from();
    return assignment_or_expression();
  }

  Node assignment_or_expression() {
    ExpressionPtr first = expressions_.expression_list();
    if (const auto op = augmenting_operator(tokens_.peek())) {
      bind(check_single_target(*first));
      tokens_.next();
      return AugmentedAssign{std::move(first), *op, expressions_.expression_list()};
    }
    if (tokens_.accept(":")) return annotated_assignment(std::move(first));
    if (!tokens_.at("=")) return Evaluate{std::move(first)};
    Assign assign{.value = std::move(first)};
    while (tokens_.accept("=")) {
      bind(check_target(*assign.value));
      assign.targets.push_back(std::exchange(assign.value, expressions_.expression_list()));
    }
    return assign;
  }

  // A bare `x: T` only makes x a local.
  Node annotated_assignment(ExpressionPtr target) {
    bind(check_single_target(*target));
    expressions_.expression();
    if (!tokens_.accept("=")) return Pass{};
    Assign assign{.value = expressions_.expression_list()};
    assign.targets.push_back(std::move(target));
    return assign;
  }

  std::string name() { return tokens_.expect(Kind::Name, "a name").text; }

  std::string dotted_name() {
    std::string dotted = name();
    while (tokens_.accept(".")) dotted += '.' + name();
    return dotted;
  }

  std::vector<ImportedName> imported_names(bool dotted) {
    std::vector<ImportedName> names;
    do {
      ImportedName imported{tokens_.location(), dotted ? dotted_name() : name()};
      if (tokens_.accept("as")) imported.alias = name();
      bind({imported.alias.value_or(imported.name.substr(0, imported.name.find('.')))});
      names.push_back(std::move(imported));
    } while (tokens_.accept(",") && !tokens_.at(")"));
    return names;
  }

  ImportFrom import_from() {
    if (tokens_.at(".") || tokens_.at("..."))
      throw outside_language(tokens_.location(), "relative imports",
                             "a graph file in the same folder is imported by its name");
    ImportFrom parsed{dotted_name()};
    tokens_.expect("import");
    if (tokens_.at("*")) {
      if (scope_.function) throw Error(tokens_.location(), "'import *' is only allowed at the top level");
      parsed.names.push_back({tokens_.next().location, "*"});
      return parsed;
    }
    const bool parenthesised = tokens_.accept("(");
    parsed.names = imported_names(/*dotted=*/false);
    if (parenthesised) tokens_.expect(")");
    return parsed;
  }

  TokenStream& tokens_;
  ExpressionParser expressions_;
  Scope scope_;
};

}  // namespace

File parse(std::shared_ptr<const Source> source) {
  TokenStream tokens(source);
  File file{.source = std::move(source), .body = StatementParser(tokens).statements_until(Kind::End)};
  file.docstring = take_docstring(file.body);
  return file;
}

ExpressionPtr parse_expression(std::shared_ptr<const Source> source) {
  TokenStream tokens(std::move(source));
  tokens.accept(Kind::Indent);
  ExpressionPtr value = ExpressionParser(tokens).expression_list();
  tokens.accept(Kind::Newline);
  tokens.accept(Kind::Dedent);
  tokens.expect(Kind::End, "the end of the expression");
  return value;
}

}  // namespace ingot::syntax
