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
  return {};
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
  for (int whole = 0; whole < quarters / 4; ++whole) result = result * (power > 0 ? x : number(1) / x);
  return settle(broadcast(result, v.shape()), v.place());
}

constexpr auto rules = std::to_array<Rule>({
    {Op::Divide, divide_by_root},
    {Op::Power, expand_power_of_quarters},
});

}  // namespace

Function use_reciprocal_roots(const Function& function) { return apply_rules(function, rules); }

}  // namespace ingot
