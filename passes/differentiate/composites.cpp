// Expressions for which the chain rule, taken op by op and operand by operand, gives 0 * inf, meets a kink, or works
// on far more elements than it has to.
#include <set>

#include "ir/index_map.h"
#include "passes/differentiate/frames.h"
#include "passes/differentiate/rules.h"
#include "passes/rules.h"

namespace ingot::derivatives {
namespace {

std::optional<double> constant_exponent(Value y) {
  if (y.op() == Op::Sqrt) return 0.5;
  if (y.op() == Op::Multiply && y[0] == y[1]) return 2;
  const Literal* exponent = y.op() == Op::Power ? splat_of(y[1]) : nullptr;
  return exponent != nullptr ? std::optional(to_double(*exponent)) : std::nullopt;
}

// The square of a length is smooth at zero, though the length is not.
Value squared_length_tangent(Value length, const TangentOf& tangent_of) {
  if (!tangent_of(length)) return {};
  switch (length.op()) {
    case Op::Abs: return 2 * along(length[0], tangent_of(length[0]));
    case Op::Sqrt: return tangent_of(length[0]);
    case Op::Reshape: {
      const Value t = squared_length_tangent(length[0], tangent_of);
      return t ? reshape(t, length.shape()) : t;
    }
    default: return {};
  }
}

// Whether this root of x is a length: x sums or averages magnitudes, each to at least the inverse power.
bool is_length(Value x, double root) {
  constexpr double rounding = 0.01;  // of an exponent such as 1 / 3, in the narrowest type
  std::set<Value> seen;
  for (std::vector pending{x}; !pending.empty();) {
    const Value term = pending.back();
    pending.pop_back();
    if (!seen.insert(term).second) continue;
    const bool is_sum = term.op() == Op::Reduce && term.attributes().combiner == Op::Add;
    if (term.op() == Op::Add) {
      pending.insert(pending.end(), {term[0], term[1]});
    } else if (is_sum || term.op() == Op::Divide || term.op() == Op::Cast || kind(term.op()) == OpKind::View) {
      pending.push_back(term[0]);
    } else {
      const std::optional<double> power = constant_exponent(term);
      if (!power || *power * root < 1 - rounding || (*power != 2 && term[0].op() != Op::Abs)) return false;
    }
  }
  return true;
}

// A length has a kink at zero, like abs, and 0 is a subgradient there.
Value length_tangent(Value y, double root, Value t) {
  const Value slope = y.op() == Op::Sqrt ? 0.5 / unless_zero(y) : root * (y / unless_zero(y[0]));
  return t * where(equal(y, 0), number(y, 0), slope);
}

// Of a / (1 + exp(u)), where exp(u) may overflow. The factor of u's tangent has the same form.
Value logistic_tangent(Value y, const TangentOf& tangent_of) {
  Value u;
  if (y.op() != Op::Divide || !match(y[1], 1 + m::exp(m::any(u))) || !tangent_of(u)) return {};
  const Value of_numerator = tangent_of(y[0]);
  return plus(of_numerator ? of_numerator / y[1] : Value(), tangent_of(u) * (-y / (1 + of(Op::Exp, -u))));
}

bool has_value(Value x, const Size& size) {
  if (const Literal* constant = splat_of(x)) return size.constant() == to_double(*constant);
  return x.op() == Op::Cast || x.op() == Op::Broadcast ? has_value(x[0], size)
                                                       : x.op() == Op::SizeValue && x.attributes().size == size;
}

// Whether the centre is, for each term of the sum, the mean of x over the same terms.
bool is_mean(Value centre, Value x, Value sum) {
  const Value mean = centre.op() == Op::Broadcast ? centre[0] : centre;
  Shape aligned = mean.shape();
  aligned.insert(aligned.begin(), x.rank() - mean.rank(), 1);
  const Value quotient = beneath_reshapes(mean);
  if (aligned != kept_shape(sum) || quotient.op() != Op::Divide) return false;
  return beneath_reshapes(quotient[0]) == rebuild(x.graph(), sum, {x}) &&
         has_value(quotient[1], product(reduced_shape(sum)));
}

// Deviations from their mean add up to zero, so the mean's tangent does not move their squares. That saves a gradient
// a pass over the rows.
Value variance_tangent(Value y, const TangentOf& tangent_of) {
  if (y.attributes().combiner != Op::Add || constant_exponent(y[0]) != 2 || y[0][0].op() != Op::Subtract) return {};
  const Value deviation = y[0][0];
  const Value t = tangent_of(deviation[0]);
  if (!t || t.shape() != deviation.shape() || !is_mean(deviation[1], deviation[0], y)) return {};
  return 2 * rebuild(y.graph(), y, {t * deviation});
}

// One write to the tangent can be made in place, which the sum of two cannot.
Value write_tangent(Value y, const TangentOf& tangent_of) {
  std::vector<Value> operands = y->operands;
  if (is_added_at(y) && !tangent_of(y[2])) return tangent_of(y[0]);
  for (Value* operand : {&operands.front(), &operands.back()})
    *operand = tangent_of(*operand) ? tangent_of(*operand) : zeros_like(*operand);
  return rebuild(y.graph(), y, std::move(operands));
}

}  // namespace

Value composite_tangent(Value y, const TangentOf& tangent_of) {
  if (y.op() == Op::Update || y.op() == Op::Scatter) return write_tangent(y, tangent_of);
  if (y.op() == Op::Slice) return slice_of_windows(y, tangent_of(y[0]));
  if (!is_float(y.dtype())) return {};
  if (y.op() == Op::Reduce) return variance_tangent(y, tangent_of);
  const std::optional<double> power = constant_exponent(y);
  if (!power) return logistic_tangent(y, tangent_of);
  if (*power == 2) return squared_length_tangent(y[0], tangent_of);
  return *power < 1 && is_length(y[0], *power) ? length_tangent(y, *power, tangent_of(y[0])) : Value();
}

}  // namespace ingot::derivatives
