#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "compiler/syntax/parser.h"
#include "tests/syntax/outline.h"

namespace ingot::syntax {
namespace {

using namespace std::string_literals;
using Catch::Matchers::ContainsSubstring;

struct Refusal {
  std::string code, place, words;
};

void check_refusals(std::initializer_list<Refusal> refusals) {
  for (const auto& [code, place, words] : refusals) {
    CAPTURE(code);
    try {
      parse(source_of(code));
      FAIL_CHECK("it was accepted");
    } catch (const Error& error) {
      CHECK(text("{}:{}", error.location.line, error.location.column) == place);
      CHECK_THAT(error.message + error.advice, ContainsSubstring(words));
    }
  }
}

std::string repeated(const std::string& piece, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += piece;
  return all;
}

TEST_CASE("Python outside the language is named", "[syntax]") {
  check_refusals({
      {"try:\n a\nexcept E:\n b", "1:1", "'try'"},
      {"with a: b", "1:1", "'with'"},
      {"class A: pass", "1:1", "'class'"},
      {"if a: raise E", "1:7", "assert"},
      {"del a", "1:1", "'del'"},
      {"global a", "1:1", "'global'"},
      {"def f(): nonlocal a", "1:10", "'nonlocal'"},
      {"def f(): a = yield", "1:14", "'yield'"},
      {"async def f(): pass", "1:1", "'async'"},
      {"@g\ndef f(): pass", "1:1", "decorators"},
      {"a = {1: 2}", "1:5", "dict and set"},
      {"if (a := 1): b", "1:7", "walrus"},
      {"def f(**k): pass", "1:7", "**kwargs"},
      {"f(**k)", "1:3", "**kwargs"},
      {"a = Rb'x'", "1:5", "bytes"},
      {"match (a):\n case 1: b", "1:1", "'match'"},
      {"from . import a", "1:6", "relative imports"},
  });
}

TEST_CASE("faults of layout are located", "[syntax]") {
  check_refusals({
      {"if a:\n    b\n  c", "3:3", "indent"},
      {"a\r  b", "2:3", "unexpected indent"},
      {"if a:\nb", "2:1", "indented block"},
      {"if a:\n", "1:5", "indented block"},
      {"if a:\n\tb\n        c", "3:9", "tabs"},
      {"if a:\n  if b:\n\tc", "3:2", "tabs"},
      {"a = f(b,\nc = 1\n", "1:6", "never closed"},
      {"f(a[0)", "1:4", "never closed"},
      {"a)", "1:2", "unmatched"},
      {"a = 'b\n'", "1:5", "unterminated"},
      {"f'{a:x'", "1:3", "never closed"},
      {"a \\ \nb", "1:3", "backslash"},
  });
}

TEST_CASE("faults of grammar are located", "[syntax]") {
  check_refusals({
      {"a, f() = b", "1:4", "function call"},
      {"for 1 in a: b", "1:5", "literal"},
      {"a, b += c", "1:1", "one target"},
      {"*a, *b = c", "1:5", "starred"},
      {"a = *b", "1:5", "starred"},
      {"def f(a, a): pass", "1:10", "duplicate"},
      {"def f(a=1, b): pass", "1:12", "default"},
      {"def f(*): pass", "1:7", "bare '*'"},
      {"def f(lambda): pass", "1:7", "keyword"},
      {"f(a=1, a=2)", "1:8", "repeated"},
      {"f(a=1, b)", "1:8", "positional"},
      {"f(a for a in b, c)", "1:3", "parentheses"},
      {"return 1", "1:1", "outside a function"},
      {"while a:\n def f(): break", "2:11", "outside a loop"},
      {"while a: b\nelse: continue", "2:7", "outside a loop"},
      {"if a = 1: b", "1:6", "'=='"},
      {"a + not b", "1:5", "expected an expression"},
      {"a = 012", "1:5", "leading zeros"},
      {"a = 1__0", "1:5", "invalid number"},
      {"a = 0x80000000000000000000000000000000", "1:5", "too large"},
  });
}

TEST_CASE("faults of encoding are located", "[syntax]") {
  check_refusals({
      {"a\n# é\xE9 x", "2:4", "UTF-8"},
      {"'\xC0\x80'", "1:2", "UTF-8"},
      {"\xFF\xFEx\0"s, "1:1", "UTF-16"},
      {"x\0=\0"s, "1:1", "UTF-16"},
      {"a = \0"s, "1:5", "NUL"},
      {"a = “b”", "1:5", "curly quote"},
      {"a\u00A0= 1", "1:2", "non-breaking space"},
      {"α = −1", "1:5", "minus"},
  });
}

TEST_CASE("no input makes the tree deep enough to overflow the stack", "[syntax]") {
  for (const char* level : {"(", "-", "not ", "a ** ", "lambda: ", "lambda a=", "a if b else ", "f'{"})
    CHECK_THROWS_WITH(parse(source_of(repeated(level, 20000) + "a")), ContainsSubstring("nested too deeply"));
  for (const char* link : {" + a", " and a", ".a", "()", "[0]"}) {
    CHECK_NOTHROW(parse(source_of("a" + repeated(link, 4000))));
    CHECK_THROWS_WITH(parse(source_of("a" + repeated(link, 6000))), ContainsSubstring("too long"));
  }
  const std::string sum = "a" + repeated(" + a", 3000);
  CHECK_NOTHROW(parse(source_of("f(" + sum + ", " + sum + ")")));
  CHECK_THROWS_WITH(parse(source_of("(" + sum + ")" + repeated(".a", 3000))), ContainsSubstring("too long"));
  CHECK_THROWS_WITH(parse(source_of("if a: b" + repeated("\nelif a: b", 6000))), ContainsSubstring("too long"));
}

}  // namespace
}  // namespace ingot::syntax
