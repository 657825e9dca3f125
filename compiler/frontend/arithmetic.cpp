#include "compiler/frontend/arithmetic.h"

#include <algorithm>

#include "compiler/frontend/work.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace ingot::frontend {
namespace {

bool is_python_integer(Value x) { return x.type().origin == Origin::Weak && is_integer(x.dtype()); }

[[noreturn]] void overflow() { throw Error("this integer needs more than 128 bits").hint("use a float"); }

Integer exact_sum(Integer a, Integer b) {
  Integer sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) overflow();
  return sum;
}

Integer exact_product(Integer a, Integer b) {
  Integer product = 0;
  if (__builtin_mul_overflow(a, b, &product)) overflow();
  return product;
}

Integer exact_power(Integer base, Integer exponent) {
  if (exponent == 0) return 1;
  const Integer root = exact_power(base, exponent / 2);
  return exact_product(exact_product(root, root), exponent % 2 == 0 ? 1 : base);
}

// Python's integers do not wrap. Ops that cannot leave the range of their operands are left to `fold`.
std::optional<Integer> exact(Op op, Integer a, Integer b) {
  const bool rounds_up = b != 0 && b != -1 && a % b != 0 && (a < 0) != (b < 0);
  switch (op) {
    case Op::Add: return exact_sum(a, b);
    case Op::Subtract: return exact_sum(a, exact_product(b, -1));
    case Op::Multiply: return exact_product(a, b);
    case Op::Negative: return exact_product(a, -1);
    case Op::Abs: return exact_product(a, a < 0 ? -1 : 1);
    case Op::Sign: return (a > 0 ? 1 : 0) - (a < 0 ? 1 : 0);
    case Op::FloorDivide: return b == 0 || b == -1 ? exact_product(a, b) : a / b - (rounds_up ? 1 : 0);
    case Op::Remainder: return b == 0 || b == -1 ? 0 : a % b + (rounds_up ? b : 0);
    case Op::Power: return exact_power(a, b);
    case Op::ShiftLeft: return a == 0 ? 0 : exact_product(a, exact_power(2, std::max<Integer>(b, 0)));
    case Op::ShiftRight: return a >> std::clamp<Integer>(b, 0, 127);
    case Op::Maximum: return std::max(a, b);
    case Op::Minimum: return std::min(a, b);
    case Op::BitAnd: return a & b;
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::Invert: return ~a;
    default: return std::nullopt;
  }
}

std::optional<Size> in_algebra(Op op, const Size& a, const Size& b) {
  constexpr int64_t highest_power = 8;
  const int64_t count = b.constant().value_or(-1);
  const bool is_shift = count >= 0 && count < 63;
  if (info(op).traits.rounds && op != Op::Rint) return a;
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Negative: return -a;
    case Op::Invert: return -a - 1;
    case Op::Abs: return max(a, -a);
    case Op::FloorDivide: return floor_divide(a, b);
    case Op::Remainder: return remainder(a, b);
    case Op::Maximum: return max(a, b);
    case Op::Minimum: return min(a, b);
    case Op::Power:
      return count >= 0 && count <= highest_power ? std::optional(product(Shape(count, a))) : std::nullopt;
    case Op::ShiftLeft: return is_shift ? std::optional(a * (int64_t{1} << count)) : std::nullopt;
    case Op::ShiftRight: return is_shift ? std::optional(floor_divide(a, int64_t{1} << count)) : std::nullopt;
    default: return std::nullopt;
  }
}

Value compare_sizes(Tracer& tracer, Op op, const Size& a, const Size& b) {
  if (op == Op::Less || op == Op::LessEqual) return tracer.holds(b - a - (op == Op::Less ? 1 : 0));
  return op == Op::Equal ? tracer.equals(a, b) : apply(tracer, Op::Invert, {tracer.equals(a, b)});
}

// Null where the result is neither a constant nor a size.
Value on_python_integers(Tracer& tracer, Op op, Value a, Value b) {
  if (literal_of(a) != nullptr && literal_of(b) != nullptr) {
    const std::vector<Literal> literals{*literal_of(a), *literal_of(b)};
    if (is_comparison(op)) return tracer.truth(to_double(*fold(op, DType::I64, literals)) != 0).value;
    const auto result = exact(op, std::get<Integer>(literals[0]), std::get<Integer>(literals[1]));
    return result ? tracer.number(Literal(*result)).value : Value();
  }
  const std::optional<Size> left = size_of(a);
  const std::optional<Size> right = size_of(b);
  if (!left || !right) return {};
  if (is_comparison(op)) return compare_sizes(tracer, op, *left, *right);
  const std::optional<Size> result = in_algebra(op, *left, *right);
  return result ? tracer.number(tracer.abbreviate(*result)).value : Value();
}

Value on_constants(Op op, const std::vector<Value>& operands, const Type& working) {
  // How integers of different types compare is settled when casts are inserted.
  if (is_comparison(op) && working.origin != Origin::Weak) return {};
  std::vector<Literal> literals;
  for (const Value operand : operands) {
    if (literal_of(operand) == nullptr) return {};
    literals.push_back(convert(*literal_of(operand), working.evaluated_dtype()));
  }
  const std::optional<Literal> result = fold(op, working.evaluated_dtype(), literals);
  return result ? constant(operands[0].graph(), *result, result_dtype(op, working.dtype), working.origin) : Value();
}

void check_exponent(Tracer& tracer, Value exponent) {
  if (!is_signed(exponent.dtype()) || !tracer.is_immediate(exponent)) return;
  tracer.check(tracer.holds(tracer.size(Number{exponent})),
               Message::plain("an integer cannot be raised to a negative power; make the base a float"));
}

void broadcast_together(Tracer& tracer, std::vector<Value>& operands) {
  std::vector<Shape> shapes;
  for (const Value operand : operands)
    if (operand.rank() > 0) shapes.push_back(operand.shape());
  if (std::ranges::all_of(shapes, [&](const Shape& shape) { return shape == shapes[0]; })) return;
  Message message = "the shapes " + spell_shape(shapes[0]);
  for (const Shape& shape : std::span(shapes).subspan(1)) message = message + " and " + spell_shape(shape);
  message = message + " do not broadcast together";
  const auto has_short_slice = [](const Shape& shape) {
    return std::ranges::any_of(shape, [](const Size& size) { return !size.constant() && size.bounds().high == 1; });
  };
  if (std::ranges::any_of(shapes, has_short_slice))
    message = message + "; x[:1] may be empty, so it does not broadcast, but x[0, None] does";
  const Shape common = tracer.broadcast_shapes(shapes, message);
  for (Value& operand : operands)
    if (operand.rank() > 0) operand = tracer.broadcast_to(operand, common, message);
}

}  // namespace

Value apply(Tracer& tracer, Op op, std::vector<Value> operands) {
  spend_work(2 + operands[0].shape().size());
  const Type working = working_type(op, types_of(operands), tracer.graph().default_float());
  if (op == Op::Power && is_integer(working.dtype)) check_exponent(tracer, operands[1]);
  if (op != Op::Where && std::ranges::all_of(operands, is_python_integer))
    if (const Value result = on_python_integers(tracer, op, operands.front(), operands.back())) return result;
  if (op == Op::Where) operands[0] = tracer.convert(operands[0], DType::Bool, operands[0].type().origin);
  if (!is_comparison(op))
    for (const Value operand : operands) tracer.check_fits(operand, working.dtype);
  if (const Value result = on_constants(op, operands, working)) return result;
  broadcast_together(tracer, operands);
  return elementwise(op, std::move(operands));
}

}  // namespace ingot::frontend
