// These rules change rounding, and keep what NaN, the infinities and signed zeros give. No factor that they make
// overflows unless the result does.
#include "passes/fuse/roots.h"

#include <array>
#include <cmath>
#include <limits>

#include "ir/build.h"
#include "passes/fuse/settle.h"
#include "passes/rules.h"

namespace ingot {
namespace {

// A two-byte float could not hold a reciprocal that is stored.
bool is_worth_it(Value v) { return is_float(v.dtype()) && !is_half(v.dtype()) && v.place() != Place::Immediate; }

// Null, unless the node is a product of one root with itself. Counts the factors.
Value root_among_factors(Value node, int& power, int depth = 0) {
  constexpr int highest = 5;  // each factor adds to the error
  if (node.op() != Op::Multiply || depth == highest) {
    Value base = node;
    while (base.op() == Op::Broadcast || base.op() == Op::Reshape) base = base[0];
    return base.op() == Op::Sqrt && ++power <= highest ? node : Value();
  }
  const Value root = root_among_factors(node[0], power, depth + 1);
  return root && root == root_among_factors(node[1], power, depth + 1) ? root : Value();
}

// a / divisor, or null if the divisor is no root. `view` leads from the divisor's shape to that of `a`.
Value over_root(Value a, Value divisor, const std::function<Value(Value)>& view) {
  if (divisor.op() == Op::Broadcast || divisor.op() == Op::Reshape) {
    return over_root(a, divisor[0], [&](Value x) { return view(rebuild(x.graph(), divisor, {x})); });
  }
  const auto reciprocal = [](Value root) { return settle(of(Op::Rsqrt, root[0]), root.place()); };
  if (divisor.op() == Op::Sqrt) return match(a, 1) ? view(reciprocal(divisor)) : a * view(reciprocal(divisor));
  for (size_t i = 0; i < 2 && divisor.op() == Op::Multiply; ++i) {
    if (divisor[i].op() != Op::Sqrt || divisor[i][0] != divisor[1 - i]) continue;
    const Value r = view(reciprocal(divisor[i]));
    return a * r * r * of(Op::Abs, r);
  }
  int power = 0;
  const Value root = root_among_factors(divisor, power);
  if (!root) return {};
  for (; power > 0; --power) a = over_root(a, root, view);
  return a;
}

Value divide_by_root(Value v) {
  const Value quotient = is_worth_it(v) ? over_root(v[0], v[1], std::identity()) : Value();
  return quotient ? settle(broadcast(quotient, v.shape()), v.place()) : v;
}

Value expand_power_of_quarters(Value v) {
  constexpr double highest = 3;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const double power = is_worth_it(v) && splat_of(v[1]) != nullptr ? to_double(*splat_of(v[1])) : 0;
  if (power == std::trunc(power) || 4 * power != std::trunc(4 * power) || std::abs(power) > highest) return v;
  const auto number = [&](double value) { return constant_like(v, value); };
  // To a power, though not to a root, -0 is 0 and -inf is inf.
  const Value x = where(elementwise(Op::Equal, {v[0], number(-infinity)}), number(infinity), v[0] + number(0));
  const Value half = of(power > 0 ? Op::Sqrt : Op::Rsqrt, x);
  const int quarters = static_cast<int>(4 * std::abs(power));
  Value result = quarters % 2 == 0 ? half : of(Op::Sqrt, half);
  if (quarters % 4 == 3) result = result * half;
  // A division is dear, but more than one square of the reciprocal root would be too inexact.
  const Value factor = power > 0 ? x : power > -2 ? half * half : number(1) / x;
  for (int whole = 0; whole < quarters / 4; ++whole) result = result * factor;
  return settle(broadcast(result, v.shape()), v.place());
}

constexpr auto rules = std::to_array<Rule>({
    {Op::Divide, divide_by_root},
    {Op::Power, expand_power_of_quarters},
});

}  // namespace

Function use_reciprocal_roots(const Function& function) { return apply_rules(function, rules); }

}  // namespace ingot
