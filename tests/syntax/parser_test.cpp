#include "compiler/syntax/parser.h"

#include <catch2/catch_test_macros.hpp>

#include "tests/syntax/outline.h"

namespace ingot::syntax {
namespace {

std::string expression(std::string code) { return outline(parse_expression(source_of(std::move(code)))); }
std::string program(std::string code) { return outline(parse(source_of(std::move(code))).body); }
int column(std::string code) { return parse_expression(source_of(std::move(code)))->location.column; }

TEST_CASE("operators bind as in Python", "[syntax]") {
  CHECK(expression("a - b - c * d @ e") == "(- (- a b) (@ (* c d) e))");
  CHECK(expression("a | b ^ c & d << e + f // g") == "(| a (^ b (& c (<< d (+ e (// f g))))))");
  CHECK(expression("-a ** -b ** c * d") == "(* (- (** a (- (** b c)))) d)");
  CHECK(expression("not a == b and c or d") == "(or (and (not (== a b)) c) d)");
  CHECK(expression("a < b | c is not d not in e") == "(<, is not, not in a (| b c) d e)");
  CHECK(expression("(a < b) < c") == "(< (< a b) c)");
  CHECK(expression("a if b else c if d else e") == "(if b a (if d c e))");
  CHECK(expression("lambda x, y=1: x if y else 0") == "(def <lambda> x y=1 _ {(return (if y x 0))})");
}

TEST_CASE("number literals take all of Python's forms", "[syntax]") {
  CHECK(expression("1_000, 0x_fF, 0o17, 0B11, 00, 0xe+1") == "(tuple 1000 255 15 3 0 (+ 14 1))");
  CHECK(expression("1., .5, 1_0.2_5e-1, 09.5, 1E3, 1e999, 1e-999") == "(tuple 1.0 0.5 1.025 9.5 1000.0 np.inf 0.0)");
  CHECK(expression("2j, 01.5J") == "(tuple complex(0.0, 2.0) complex(0.0, 1.5))");
  CHECK(expression("0x7fffffffffffffffffffffffffffffff") == "170141183460469231731687303715884105727");
  CHECK(expression("1if x else 1..real") == "(if x 1 (.real 1.0))");
}

TEST_CASE("strings are unescaped and concatenated", "[syntax]") {
  CHECK(expression(R"('a"' "b'" '''c'd''' U"")") == "<a\"b'c'd>");
  CHECK(expression(R"('\n\x41\101\u03b1\U0001F600\q\'')") == "<\nAAα😀\\q'>");
  CHECK(expression(R"(r'\n\'\\')") == R"(<\n\'\\>)");
  CHECK(expression("'''a\r\nb\\\nc'''") == "<a\nbc>");
}

TEST_CASE("an f-string keeps its text and its expressions", "[syntax]") {
  CHECK(expression("'a' f'b{{{x + 1}}}' 'c'") == "(format <ab{> (+ x 1) <}c>)");
  CHECK(expression("f'{x!r:>{w}.3f}{a != b}{y[1:]:#x}'") == "(format x (!= a b) (at y (: 1 _ _)))");
  CHECK(expression("f'{n = }{f'{'}'}'}'") == "(format <n = > n (format <}>))");
}

TEST_CASE("subscripts, calls and displays", "[syntax]") {
  CHECK(expression("x[()], x[a,], x[*t]") == "(tuple (at x (tuple)) (at x (tuple a)) (at x (tuple *t)))");
  CHECK(expression("x[..., ::-1, a:, :b, None]") == "(at x (tuple ... (: _ _ (- 1)) (: a _ _) (: _ b _) None))");
  CHECK(expression("a.b(c, k=1, *d,)") == "(call (.b a) c *d k=1)");
  CHECK(expression("[], [*a, b,], (a), (a,)") == "(tuple (list) (list *a b) a (tuple a))");
  CHECK(expression("f(a for a, in b if c if d for e in a)") == "(call f (each a (for (tuple a) b c d) (for e a)))");
  CHECK(expression("  1 - 2j\n") == "(- 1 complex(0.0, 2.0))");
}

TEST_CASE("simple statements", "[syntax]") {
  CHECK(program("a = [b, *c] = d, e; x.y //= 2;") == "{(= a (list b *c) (tuple d e)) (//= (.y x) 2)}");
  CHECK(program("x: f32[n] = 1\ny: int\nassert x, 'm'") == "{(= x 1) pass (assert x <m>)}");
  CHECK(program("import a.b as c, d\nfrom e.f import (g as h,\n i,)\nfrom j import *") ==
        "{(import c=a.b d) (from e.f h=g i) (from j *)}");
  CHECK(program("match = type(x)\nmatch[0]: int = 1") == "{(= match (call type x)) (= (at match 0) 1)}");
}

TEST_CASE("compound statements", "[syntax]") {
  CHECK(program("if a: b; c\nelif d:\n e\nelse: f") == "{(if a {b c} {(if d {e} {f})})}");
  CHECK(program("for a, *b in c, d:\n while e: break\n else: continue\nelse: pass") ==
        "{(for (tuple a *b) (tuple c d) {(while e {break} {continue})} {pass})}");
  CHECK(program("def f(a, /, b: T = 1, *c, d,) -> U: return") == "{(def f /a b:T=1 *c !d U {(return _)})}");
  CHECK(program("def f(*, a=1, b): return *a, b") == "{(def f !a=1 !b _ {(return (tuple *a b))})}");
}

TEST_CASE("the layout of a file does not change its tree", "[syntax]") {
  for (const char* code :
       {"if a:\n    b + c\nd\n", "if a:\r\n\tb + c\r\nd", "if a:\r b + c\rd\r  ",
        "\xEF\xBB\xBFif a: # é\n\n      # x\n  b \\\n+ c\n\fd", "if a:\n  (b # )\n+\n c)\nd # end"}) {
    CAPTURE(code);
    CHECK(program(code) == "{(if a {(+ b c)} {}) d}");
  }
  CHECK(program("if a:\n\\\n b") == "{(if a {b} {})}");
  CHECK(program("") == "{}");
}

TEST_CASE("a function knows its docstring and its locals", "[syntax]") {
  const File file = parse(source_of(R"('file'
def f(a, *b):
    "function"
    c, (d, *a) = [e for e in b]
    x[0] = y.z = lambda w: w
    for i in c: j += 1
    def g(): h = 1
    import m.n, o as p
    q: int
)"));
  CHECK(file.docstring == "file");
  const Function& function = *std::get<Define>(file.body.at(0).node).function;
  CHECK(function.docstring == "function");
  CHECK(function.body.front().location.line == 4);
  CHECK(join(function.locals) == "a, b, c, d, i, j, g, m, p, q");
}

TEST_CASE("a node's column counts code points", "[syntax]") {
  CHECK(column("αβ + γ") == 4);
  CHECK(column("'😀' < b < c") == 5);
  CHECK(column("a.b.c") == 5);
  CHECK(column("a.b(c)[d]") == 1);
}

}  // namespace
}  // namespace ingot::syntax
