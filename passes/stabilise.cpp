// Every rule here changes rounding, for the better, and keeps what NaN and the infinities give.
#include <array>
#include <limits>

#include "ir/build.h"
#include "passes/passes.h"
#include "passes/rules.h"

namespace ingot {
namespace {

// Forming 1 + x first would round away most of a small x.
Value use_log1p(Value v) {
  Value x;
  return is_float(v.dtype()) && match(v, m::log(1 + m::any(x))) ? of(Op::Log1p, x) : v;
}

Value use_expm1(Value v) {
  Value x;
  return is_float(v.dtype()) && match(v, m::exp(m::any(x)) - 1) ? of(Op::Expm1, x) : v;
}

// log(1 + exp(x)) overflows long before its value does.
Value use_softplus(Value v) {
  Value x;
  Value ignored;
  if (!is_float(v.dtype()) || !match(v[0], m::exp(m::any(x))) || match(x, -m::node(Op::Abs, m::any(ignored)))) return v;
  return elementwise(Op::Logaddexp, {x, constant_like(x, 0.0)});
}

// This is log(expit(-x)).
Value split_log_of_logistic(Value v) {
  Value x;
  return is_float(v.dtype()) && match(v, m::log(1 / (1 + m::exp(m::any(x))))) ? -of(Op::Log1p, of(Op::Exp, x)) : v;
}

// This is log(1 - expit(-x)).
Value split_log_of_complement(Value v) {
  Value x;
  return is_float(v.dtype()) && match(v, m::log(1 - 1 / (1 + m::exp(m::any(x))))) ? -of(Op::Log1p, of(Op::Exp, -x)) : v;
}

// Under a reduction's keepdims and the broadcast that follows.
Value beneath_views(Value v) {
  while (v.op() == Op::Broadcast || v.op() == Op::Reshape || v.op() == Op::Frozen) v = v[0];
  return v;
}

bool is_sum_of_exponentials(Value v) {
  return v.op() == Op::Reduce && v.attributes().combiner == Op::Add && v[0].op() == Op::Exp && is_float(v.dtype());
}

// log(softmax(x)) underflows where the difference of the logarithms does not.
Value split_log_of_softmax(Value v) {
  Value x;
  Value total;
  const bool applies =
      match(v, m::log(m::exp(m::any(x)) / m::any(total))) && is_sum_of_exponentials(beneath_views(total));
  return applies ? x - of(Op::Log, total) : v;
}

// Brings the logarithm next to the sum, where the next rule finds it.
Value log_before_views(Value v) {
  const bool applies = v[0] != beneath_views(v[0]) && is_sum_of_exponentials(beneath_views(v[0]));
  return applies ? rebuild(v.graph(), v[0], {of(Op::Log, v[0][0])}) : v;
}

// Whether x is y - f(max(y)), with f only views and selections.
bool is_shifted(Value x) {
  if (x.op() == Op::Cast) x = x[0];
  if (x.op() != Op::Subtract) return false;
  Value peak = beneath_views(x[1]);
  while (peak.op() == Op::Where || peak.op() == Op::Maximum) peak = beneath_views(peak[peak.op() == Op::Where ? 1 : 0]);
  return peak.op() == Op::Reduce && peak.attributes().combiner == Op::Maximum && peak[0] == x[0];
}

// An infinite peak is not subtracted: the plain form is exact there, and inf - inf is NaN.
Value use_logsumexp(Value v) {
  if (!is_sum_of_exponentials(v[0]) || is_shifted(v[0][0][0])) return v;
  const Value x = v[0][0][0];
  const std::vector<int>& axes = v[0].attributes().axes;
  const Value peak = reduce(Op::Reduce, Op::Maximum, x, axes);
  const Value is_finite =
      elementwise(Op::Less, {of(Op::Abs, peak), constant_like(x, std::numeric_limits<double>::infinity())});
  const Value shift = x.graph().add({Op::Frozen, {where(is_finite, peak, constant_like(x, 0.0))}, peak.type()});
  Shape kept = x.shape();
  for (const int axis : axes) kept[axis] = 1;
  const Value shifted = x - broadcast(reshape(shift, kept), x.shape());
  return of(Op::Log, reduce(Op::Reduce, Op::Add, of(Op::Exp, shifted), axes)) + shift;
}

constexpr auto rules = std::to_array<Rule>({
    {Op::Log, use_log1p},
    {Op::Subtract, use_expm1},
    {Op::Log1p, use_softplus},
    {Op::Log, split_log_of_logistic},
    {Op::Log, split_log_of_complement},
    {Op::Log, split_log_of_softmax},
    {Op::Log, log_before_views},
    {Op::Log, use_logsumexp},
});

}  // namespace

void stabilise(Program& program, const PassOptions& /*options*/) {
  program.function = apply_rules(program.function, rules);
}

}  // namespace ingot
