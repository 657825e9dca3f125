#include "compiler/syntax/lexer.h"

#include <algorithm>

#include "compiler/syntax/cursor.h"
#include "compiler/syntax/literals.h"
#include "compiler/syntax/unicode.h"

namespace ingot::syntax {
namespace {

using Kind = Token::Kind;

constexpr size_t max_tokens = 2'000'000;

constexpr std::string_view keywords[] = {"False",  "None",   "True",    "and",      "as",       "assert", "async",
                                         "await",  "break",  "class",   "continue", "def",      "del",    "elif",
                                         "else",   "except", "finally", "for",      "from",     "global", "if",
                                         "import", "in",     "is",      "lambda",   "nonlocal", "not",    "or",
                                         "pass",   "raise",  "return",  "try",      "while",    "with",   "yield"};

// Longest first.
constexpr std::string_view symbols[] = {
    "**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "->",
    ":=",  "+=",  "-=",  "*=",  "/=",  "%=", "@=", "&=", "|=", "^=", "+",  "-",  "*",  "/",
    "%",   "@",   "&",   "|",   "^",   "~",  "<",  ">",  "=",  ".",  ",",  ":",  ";"};

constexpr std::string_view string_prefixes[] = {"", "r", "u", "f", "fr", "rf", "b", "br", "rb"};
constexpr std::string_view openers = "([{";
constexpr std::string_view closers = ")]}";

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// Python measures indentation with tab stops of 8 and of 1, and refuses a file whose blocks depend on the choice.
struct Indentation {
  int width = 0;
  int characters = 0;
};

struct Bracket {
  char opener;
  Location location;
};

struct Quoting {
  Location start;
  std::string_view delimiter;
  bool raw;
  bool formatted;
};

class Lexer {
 public:
  explicit Lexer(std::shared_ptr<const Source> source) : cursor_(std::move(source)) {}

  std::vector<Token> run() && {
    while (!cursor_.at_end()) logical_line();
    indent_to({});
    emit(Kind::End, cursor_.location());
    return std::move(tokens_);
  }

 private:
  void emit(Kind kind, const Location& at, std::string_view spelling = {}) {
    if (tokens_.size() == max_tokens)
      throw Error(at, "this file is too long: the limit is {} tokens", max_tokens)
          .hint("keep large constants in .npy files and read them with np.load");
    tokens_.push_back({kind, at, std::string(spelling)});
  }

  bool at_line_end() const { return cursor_.at_end() || cursor_.peek() == '\n'; }

  void logical_line() {
    const Indentation indentation = measure_indentation();
    skip_blanks();
    if (!at_line_end()) {
      indent_to(indentation);
      for (; !at_line_end(); skip_blanks()) token();
      if (!brackets_.empty()) throw never_closed();
      emit(Kind::Newline, cursor_.location());
    }
    cursor_.next();
  }

  Indentation measure_indentation() {
    Indentation measured;
    while (true) {
      // A backslash with nothing before it leaves the indentation to the next line.
      while (measured.width == 0 && cursor_.peek() == '\\') continue_line();
      if (!is_one_of(cursor_.peek(), " \t\f")) return measured;
      const char blank = cursor_.next();
      measured.width += blank == '\t' ? 8 - measured.width % 8 : 1;
      ++measured.characters;
      if (blank == '\f') measured = {};
    }
  }

  void indent_to(Indentation line) {
    const Location& at = cursor_.location();
    if (line.width > levels_.back().width && line.characters > levels_.back().characters) {
      levels_.push_back(line);
      return emit(Kind::Indent, at);
    }
    const bool deeper = line.width > levels_.back().width;
    for (; line.width < levels_.back().width; levels_.pop_back()) emit(Kind::Dedent, at);
    if (!deeper && line.width != levels_.back().width)
      throw Error(at, "this line's indentation matches no enclosing block");
    if (deeper || line.characters != levels_.back().characters)
      throw Error(at, "the indentation mixes tabs and spaces inconsistently").hint("indent with spaces only");
  }

  // Spaces, comments, continued lines, and line endings inside brackets.
  void skip_blanks() {
    while (true) {
      const char c = cursor_.peek();
      if (c == '#') {
        while (!at_line_end()) cursor_.next();
      } else if (c == '\\') {
        continue_line();
      } else if (is_one_of(c, " \t\f") || (c == '\n' && !brackets_.empty())) {
        cursor_.next();
      } else {
        return;
      }
    }
  }

  void continue_line() {
    const Location backslash = cursor_.location();
    cursor_.next();
    if (!at_line_end()) throw Error(backslash, "a backslash that continues a line must be the line's last character");
    cursor_.next();
    if (cursor_.at_end()) throw Error(backslash, "the file ends after a backslash that continues the line");
  }

  void token() {
    const Location start = cursor_.location();
    const char c = cursor_.peek();
    if (is_digit(c) || (c == '.' && is_digit(cursor_.peek(1)))) return number();
    if (is_one_of(c, "'\"") || is_name_character(cursor_.peek_code_point())) return word_or_string();
    if (is_one_of(c, openers)) return open_bracket(Kind::Symbol);
    if (is_one_of(c, closers)) return close_bracket(Kind::Symbol);
    for (const std::string_view symbol : symbols)
      if (symbol.front() == c && cursor_.accept(symbol)) return emit(Kind::Symbol, start, symbol);
    throw stray_character(start, cursor_.peek_code_point());
  }

  void number() {
    const Cursor start = cursor_;
    const Literal value = read_number(cursor_);
    emit(Kind::Number, start.location(), read_since(start));
    tokens_.back().number = value;
  }

  std::string_view read_since(const Cursor& start) const {
    return start.rest().substr(0, start.rest().size() - cursor_.rest().size());
  }

  void open_bracket(Kind kind) {
    if (std::ssize(brackets_) >= max_nesting) throw nested_too_deeply(cursor_.location());
    brackets_.push_back({cursor_.peek(), cursor_.location()});
    emit(kind, brackets_.back().location, cursor_.take(1));
  }

  void close_bracket(Kind kind) {
    const Location at = cursor_.location();
    const char closer = cursor_.peek();
    if (brackets_.empty()) throw Error(at, "unmatched '{}': no bracket is open", closer);
    if (openers.find(brackets_.back().opener) != closers.find(closer))
      throw never_closed().note(at, text("this '{}' does not match it", closer));
    brackets_.pop_back();
    emit(kind, at, cursor_.take(1));
  }

  Error never_closed() const {
    return Error(brackets_.back().location, "'{}' is never closed", brackets_.back().opener);
  }

  std::string_view read_word() {
    const Cursor start = cursor_;
    while (is_name_character(cursor_.peek_code_point())) cursor_.take(decode_utf8(cursor_.rest())->length);
    return read_since(start);
  }

  void word_or_string() {
    const Location start = cursor_.location();
    const std::string_view word = read_word();
    if (is_one_of(cursor_.peek(), "'\"")) {
      std::string prefix(word);
      for (char& letter : prefix) letter |= 'a' - 'A';
      if (std::ranges::count(string_prefixes, prefix) > 0) return string(start, prefix);
    }
    emit(std::ranges::count(keywords, word) > 0 ? Kind::Keyword : Kind::Name, start, word);
  }

  void string(const Location& start, std::string_view prefix) {
    if (is_one_of('b', prefix)) throw Error(start, "bytes literals are not supported in the graph language");
    const bool triple = cursor_.peek(1) == cursor_.peek() && cursor_.peek(2) == cursor_.peek();
    const Quoting quoting{start, cursor_.take(triple ? 3 : 1), is_one_of('r', prefix), is_one_of('f', prefix)};
    if (!quoting.formatted) {
      emit(Kind::String, start, string_text(quoting));
      cursor_.accept(quoting.delimiter);
      return;
    }
    emit(Kind::FormatStart, start);
    while (!cursor_.accept(quoting.delimiter)) {
      const Location at = cursor_.location();
      emit(Kind::String, at, string_text(quoting));
      if (cursor_.peek() == '}') throw Error(cursor_.location(), "a single '}}' in an f-string").hint("write '}}'");
      if (cursor_.peek() == '{') field(quoting);
    }
    emit(Kind::FormatEnd, cursor_.location());
  }

  // Up to the closing quote or, in an f-string, a brace that is not doubled.
  std::string string_text(const Quoting& quoting) {
    std::string value;
    while (!cursor_.rest().starts_with(quoting.delimiter)) {
      const char c = cursor_.peek();
      if (cursor_.at_end() || (c == '\n' && quoting.delimiter.size() == 1))
        throw Error(quoting.start, "unterminated string: its quote is never closed");
      if (c == '\\' && !quoting.raw) {
        value += read_escape(cursor_);
        continue;
      }
      if (quoting.formatted && is_one_of(c, "{}")) {
        if (cursor_.peek(1) != c) break;
        cursor_.next();
      }
      value += cursor_.next();
      if (c == '\\' && is_one_of(cursor_.peek(), "\\'\"\n")) value += cursor_.next();
    }
    return value;
  }

  void field(const Quoting& quoting, bool in_format_spec = false) {
    const size_t first_token = tokens_.size();
    open_bracket(Kind::FieldStart);
    const Cursor start = cursor_;
    field_expression();
    if (cursor_.accept("=")) {  // `{x=}` stands for `x={x}`
      skip_blanks();
      const Token label{Kind::String, start.location(), std::string(read_since(start))};
      if (!in_format_spec) tokens_.insert(tokens_.begin() + static_cast<ptrdiff_t>(first_token), label);
    }
    if (cursor_.accept("!")) conversion();
    if (cursor_.accept(":")) format_spec(quoting);
    if (cursor_.peek() != '}') throw never_closed();
    close_bracket(Kind::FieldEnd);
  }

  void field_expression() {
    const size_t depth = brackets_.size();
    for (skip_blanks(); !cursor_.at_end(); skip_blanks()) {
      const char c = cursor_.peek();
      const bool ends = is_one_of(c, ":}") || (is_one_of(c, "!=") && cursor_.peek(1) != '=');
      if (ends && brackets_.size() == depth) return;
      token();
    }
  }

  void conversion() {
    const Location at = cursor_.location();
    const std::string_view letter = read_word();
    if (letter != "s" && letter != "r" && letter != "a") throw Error(at, "an f-string's conversion is !s, !r or !a");
    skip_blanks();
  }

  void format_spec(const Quoting& quoting) {
    while (!cursor_.at_end() && cursor_.peek() != '}' && !cursor_.rest().starts_with(quoting.delimiter)) {
      if (cursor_.peek() == '{') {
        field(quoting, /*in_format_spec=*/true);
      } else {
        cursor_.next();
      }
    }
  }

  Cursor cursor_;
  std::vector<Token> tokens_;
  std::vector<Indentation> levels_{Indentation{}};
  std::vector<Bracket> brackets_;
};

}  // namespace

std::vector<Token> tokenize(std::shared_ptr<const Source> source) { return Lexer(std::move(source)).run(); }

Error nested_too_deeply(const Location& at) {
  return Error(at, "this is nested too deeply: the limit is {} levels", max_nesting);
}

}  // namespace ingot::syntax
