// Local rewrites: patterns to write them with, and the driver that applies them.
#pragma once

#include <variant>

#include "ir/function.h"

namespace ingot {

namespace m {

struct Pattern {
  Pattern(double number) : number(number) {}  // NOLINT(google-explicit-constructor): so that 1 + x is a pattern
  Pattern(Op op, std::vector<Pattern> operands) : op(op), operands(std::move(operands)) {}
  explicit Pattern(Value& capture) : capture(&capture) {}

  std::optional<double> number;  // a constant, or a broadcast of one, with just these bits
  Value* capture = nullptr;      // anything
  Op op = Op::Constant;
  std::vector<Pattern> operands;
};

inline Pattern any(Value& capture) { return Pattern(capture); }
inline Pattern node(Op op, const Pattern& operand) { return {op, {operand}}; }
inline Pattern exp(const Pattern& x) { return node(Op::Exp, x); }
inline Pattern log(const Pattern& x) { return node(Op::Log, x); }
inline Pattern operator-(const Pattern& x) { return node(Op::Negative, x); }
inline Pattern operator+(const Pattern& a, const Pattern& b) { return {Op::Add, {a, b}}; }
inline Pattern operator-(const Pattern& a, const Pattern& b) { return {Op::Subtract, {a, b}}; }
inline Pattern operator*(const Pattern& a, const Pattern& b) { return {Op::Multiply, {a, b}}; }
inline Pattern operator/(const Pattern& a, const Pattern& b) { return {Op::Divide, {a, b}}; }

}  // namespace m

// Tries both orders of a commutative op.
bool match(Value value, const m::Pattern& pattern);

// Gives its argument back where it does not apply. A replacement may have rank 0 where the original had more.
struct Rule {
  std::variant<Op, OpKind> root;
  Value (*apply)(Value);
};

// Applies the rules from the leaves up, until none applies anywhere.
Function apply_rules(const Function& function, std::span<const Rule> rules);

}  // namespace ingot
