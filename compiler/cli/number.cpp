#include "compiler/cli/number.h"

#include <cmath>
#include <limits>

#include "compiler/syntax/parser.h"
#include "ir/fold.h"

namespace ingot::cli {
namespace {

using syntax::Operator;
using Complex = std::complex<double>;

struct NotANumber : std::exception {};

Literal named(const std::string& name) {
  if (name != "inf" && name != "nan" && name != "infj" && name != "nanj") throw NotANumber();
  using Limits = std::numeric_limits<double>;
  const double value = name.starts_with("inf") ? Limits::infinity() : Limits::quiet_NaN();
  return name.ends_with('j') ? Literal(Complex(0, value)) : Literal(value);
}

// Nothing, if Python's result is no integer or too large for ours.
std::optional<Integer> exactly(Operator op, Integer a, Integer b) {
  Integer result = 1;
  bool overflows = false;
  switch (op) {
    case Operator::Add: overflows = __builtin_add_overflow(a, b, &result); break;
    case Operator::Subtract: overflows = __builtin_sub_overflow(a, b, &result); break;
    case Operator::Multiply: overflows = __builtin_mul_overflow(a, b, &result); break;
    case Operator::Power:
      if (b < 0 || b > 127) return std::nullopt;
      for (; b > 0; --b) overflows |= __builtin_mul_overflow(result, a, &result);
      break;
    default: return std::nullopt;
  }
  return overflows ? std::nullopt : std::optional(result);
}

Op op_of(Operator op) {
  switch (op) {
    case Operator::Add: return Op::Add;
    case Operator::Subtract: return Op::Subtract;
    case Operator::Multiply: return Op::Multiply;
    case Operator::Divide: return Op::Divide;
    case Operator::Power: return Op::Power;
    default: throw NotANumber();
  }
}

Literal combine(Operator op, const Literal& a, const Literal& b) {
  if (std::holds_alternative<Integer>(a) && std::holds_alternative<Integer>(b))
    if (const auto whole = exactly(op, std::get<Integer>(a), std::get<Integer>(b))) return *whole;
  const bool is_real = !std::holds_alternative<Complex>(a) && !std::holds_alternative<Complex>(b);
  if (const auto result = fold(op_of(op), is_real ? DType::F64 : DType::C128, std::vector{a, b})) return *result;
  throw NotANumber();
}

Literal evaluate(const syntax::Expression& expression) {
  const auto* node = &expression.node;
  if (const auto* number = std::get_if<syntax::NumberLiteral>(node)) return number->value;
  if (const auto* truth = std::get_if<syntax::BoolLiteral>(node)) return Integer{truth->value ? 1 : 0};
  if (const auto* name = std::get_if<syntax::Name>(node)) return named(name->id);
  if (const auto* binary = std::get_if<syntax::Binary>(node))
    return combine(binary->op, evaluate(*binary->left), evaluate(*binary->right));
  const auto* unary = std::get_if<syntax::Unary>(node);
  if (unary == nullptr || (unary->op != Operator::Plus && unary->op != Operator::Negate)) throw NotANumber();
  const Literal operand = evaluate(*unary->operand);
  if (unary->op == Operator::Plus) return operand;
  if (const auto* real = std::get_if<double>(&operand)) return -*real;
  return combine(Operator::Subtract, Integer{0}, operand);
}

}  // namespace

std::optional<Literal> parse_number(const std::string& word) {
  try {
    return evaluate(*syntax::parse_expression(std::make_shared<const Source>(Source{.text = word})));
  } catch (const Error&) {
    return std::nullopt;
  } catch (const NotANumber&) {
    return std::nullopt;
  }
}

}  // namespace ingot::cli
