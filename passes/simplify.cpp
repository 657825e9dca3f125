// Unless its comment says otherwise, a rule gives the same bits as what it replaces: NaN, infinities and signed zeros
// are why x * 0, x + 0 and x - x stay. Common subexpressions and dead code go when any pass rebuilds the graph.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ir/build.h"
#include "ir/fold.h"
#include "ir/index_map.h"
#include "passes/passes.h"
#include "passes/rules.h"

namespace ingot {
namespace {

Value fold_constants(Value v) {
  std::vector<Literal> literals;
  for (const Value operand : v->operands) {
    if (splat_of(operand) == nullptr) return v;
    literals.push_back(*splat_of(operand));
  }
  const std::optional<Literal> result =
      v.op() == Op::Cast ? literals[0] : fold(v.op(), v->operands.back().dtype(), literals);
  return result ? constant_like(v, *result) : v;
}

Value with_operands(Value v, std::vector<Value> operands) {
  return v.op() == Op::Cast ? cast(operands[0], v.dtype()) : elementwise(v.op(), std::move(operands));
}

// Work on the elements of a broadcast is work on those of its operand.
Value compute_before_broadcast(Value v) {
  std::vector<Value> operands = v->operands;
  for (Value& operand : operands)
    if (operand.op() == Op::Broadcast && operand[0].rank() == 0) operand = operand[0];
  if (operands != v->operands) return with_operands(v, std::move(operands));

  const Value first = *std::ranges::max_element(operands, {}, &Value::rank);
  for (Value& operand : operands) {
    if (operand.rank() == 0) continue;
    if (operand.op() != Op::Broadcast || operand[0].shape() != first[0].shape()) return v;
    operand = operand[0];
  }
  return v.rank() > 0 ? with_operands(v, std::move(operands)) : v;
}

// Arithmetic on a mask and constants has two possible results. That spares 1 - np.eye(n) its double precision.
Value select_between_constants(Value v) {
  const auto is_constant = [](Value x) { return splat_of(x) != nullptr; };
  const auto varying = std::ranges::find_if_not(v->operands, is_constant);
  if (varying == v->operands.end() || !std::all_of(varying + 1, v->operands.end(), is_constant) || v.op() == Op::Where)
    return v;
  const Value x = *varying;
  const bool is_mask = x.op() == Op::Cast && x[0].dtype() == DType::Bool;
  const bool is_selection = x.op() == Op::Where && is_constant(x[1]) && is_constant(x[2]);
  if (!is_double(x.dtype()) || is_complex(x.dtype()) || x.shape() != v.shape() || (!is_mask && !is_selection)) return v;
  const auto result_for = [&](const Literal& value) {
    std::vector<Value> operands = v->operands;
    operands[varying - v->operands.begin()] = constant_like(x, value);
    return fold_constants(with_operands(v, std::move(operands)));
  };
  const Value if_true = result_for(is_mask ? 1.0 : *splat_of(x[1]));
  const Value if_false = result_for(is_mask ? 0.0 : *splat_of(x[2]));
  return is_constant(if_true) && is_constant(if_false) ? where(x[0], if_true, if_false) : v;
}

// Complex products by 1 make NaN of infinite parts, so they stay.
Value drop_neutral_operand(Value v) {
  Value x;
  const m::Pattern any = m::any(x);
  if (is_complex(v.dtype())) return v;
  const bool is_neutral = match(v, any * 1) || match(v, any / 1) || match(v, any - 0.0) || match(v, any + -0.0);
  return is_neutral ? x : v;
}

Value cancel_involution(Value v) { return v[0].op() == v.op() ? v[0][0] : v; }

Value divide_by_power_of_two(Value v) {
  const Literal* divisor = splat_of(v[1]);
  int exponent = 0;
  if (divisor == nullptr || !is_float(v.dtype()) || std::abs(std::frexp(to_double(*divisor), &exponent)) != 0.5)
    return v;
  const Literal reciprocal = 1 / to_double(*divisor);
  const bool is_exact = std::isfinite(to_double(reciprocal)) && identical(convert(reciprocal, v.dtype()), reciprocal);
  return is_exact ? v[0] * constant_like(v, reciprocal) : v;
}

Value multiplied_out(Value x, int power) {
  if (power == 1) return x;
  const Value half = multiplied_out(x, power / 2);
  return power % 2 == 0 ? half * half : half * half * x;
}

// Changes rounding. A negative power is the power of the reciprocal, which overflows only if the result does.
Value expand_constant_power(Value v) {
  constexpr double highest = 8;
  const Literal* exponent = splat_of(v[1]);
  if (exponent == nullptr || to_complex(*exponent).imag() != 0) return v;
  const double power = to_double(*exponent);
  const Value one = constant_like(v, Integer{1});
  if (power != std::trunc(power) || std::abs(power) > highest || (power < 0 && !is_inexact(v.dtype()))) return v;
  if (power == 0) return one;
  return multiplied_out(power > 0 ? v[0] : one / v[0], static_cast<int>(std::abs(power)));
}

// Changes rounding.
Value square_magnitude_directly(Value v) {
  if (v[0] != v[1] || v[0].op() != Op::Abs) return v;
  const Value z = v[0][0];
  if (!is_complex(z.dtype())) return z * z;
  const Value real = elementwise(Op::Real, {z});
  const Value imaginary = elementwise(Op::Imag, {z});
  return real * real + imaginary * imaginary;
}

bool is_real_valued(Value z) {
  if (const Literal* constant = splat_of(z)) return to_complex(*constant).imag() == 0;
  return z.op() == Op::Broadcast ? is_real_valued(z[0]) : z.op() == Op::Cast && !is_complex(z[0].dtype());
}

// Its real part is zero wherever its imaginary part is finite.
bool is_imaginary(Value z) {
  if (const Literal* constant = splat_of(z)) return to_complex(*constant).real() == 0;
  if (z.op() == Op::Multiply && is_real_valued(z[0])) return is_imaginary(z[1]);
  if (z.op() == Op::Multiply || z.op() == Op::Divide) return is_real_valued(z[1]) && is_imaginary(z[0]);
  const bool keeps_parts = z.op() == Op::Negative || z.op() == Op::Broadcast || z.op() == Op::Cast;
  return keeps_parts && is_complex(z[0].dtype()) && is_imaginary(z[0]);
}

// exp(1j * x) needs no exponential.
Value turn_by_angle(Value v) {
  if (!is_complex(v.dtype()) || !is_imaginary(v[0])) return v;
  const Value angle = of(Op::Imag, v[0]);
  return elementwise(Op::Complex, {of(Op::Cos, angle), of(Op::Sin, angle)});
}

Value pick_known_branch(Value v) {
  if (const Literal* condition = splat_of(v[0])) return v[to_double(*condition) != 0 ? 1 : 2];
  return v[1] == v[2] ? v[1] : v;
}

Value take_part_of_pair(Value v) {
  return v[0].op() == Op::Complex && !is_half(v[0][0].dtype()) ? v[0][v.op() == Op::Real ? 0 : 1] : v;
}

Value keep_real_numbers(Value v) { return is_complex(v[0].dtype()) ? v : v[0]; }
Value keep_whole_numbers(Value v) { return info(v.op()).traits.rounds && !is_inexact(v.dtype()) ? v[0] : v; }

// Only a cast that holds every value of its operand can be skipped. One from f16 or bf16 stays where the next would
// round, since those are computed in f32.
Value skip_widening_cast(Value v) {
  if (v[0].op() != Op::Cast) return v;
  const DType from = v[0][0].dtype();
  const DType through = v[0].dtype();
  const bool is_widening =
      category(from) == category(through) && byte_size(from) < byte_size(through) && !is_half(from);
  return is_widening || from == DType::Bool ? cast(v[0][0], v.dtype()) : v;
}

// A scatter's result lies in memory, and so is rounded already.
Value skip_rounding_of_scatter(Value v) {
  const Value source = v[0].op() == Op::Reshape ? v[0][0] : v[0];
  return source.op() == Op::Scatter && source.dtype() == v.dtype() ? v[0] : v;
}

Value view_of_scalar(Value v) { return v[0].op() == Op::Broadcast && v[0][0].rank() == 0 ? v[0][0] : v; }
Value merge_broadcasts(Value v) { return v[0].op() == Op::Broadcast ? v[0][0] : v; }
Value merge_reshapes(Value v) { return v[0].op() == Op::Reshape ? reshape(v[0][0], v.shape()) : v; }

Value merge_transposes(Value v) {
  if (v[0].op() != Op::Transpose) return v;
  std::vector<int> axes = v.attributes().axes;
  for (int& axis : axes) axis = v[0].attributes().axes[axis];
  return transpose(v[0][0], std::move(axes));
}

Value read_what_was_written(Value v) {
  const Value written = beneath_other_writes(v[0], v);
  return written.op() == Op::Update && is_same_window(v, written) ? written[1] : rebuild(v.graph(), v, {written});
}

// Null, unless x is all elements of a tensor of several axes in one line, or their conjugates.
Value before_ravel(Value x) {
  const Value line = x.op() == Op::Conjugate ? x[0] : x;
  if (line.op() != Op::Reshape || line.rank() != 1 || line[0].rank() < 2 || line[0].type().count() != line.shape()[0])
    return {};
  return line == x ? line[0] : conjugate(line[0]);
}

// With their own axes, the terms of np.vdot can share a kernel with the work around it.
Value sum_before_ravel(Value v) {
  if (v[0].op() != Op::Multiply) return v;
  const Value a = before_ravel(v[0][0]);
  const Value b = before_ravel(v[0][1]);
  if (!a || !b || a.shape() != b.shape()) return v;
  std::vector<int> axes(a.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return reduce(Op::Reduce, v.attributes().combiner, a * b, std::move(axes));
}

// With one value for each line, nothing collides. This is the gradient of picking an element of each row.
Value scatter_by_selection(Value v) {
  const int axis = v.attributes().axes[0];
  if (v.attributes().combiner != Op::Add || splat_of(v[0]) == nullptr || !has_one_for_each_line(v)) return v;
  Shape line(v.rank(), 1);
  line[axis] = v.shape()[axis];
  const Value positions = broadcast(reshape(iota(v.graph(), line[axis], Origin::Data), line), v.shape());
  return where(elementwise(Op::Equal, {positions, broadcast(v[1], v.shape())}),
               broadcast(v[2] + constant_like(v, *splat_of(v[0])), v.shape()), v[0]);
}

constexpr auto rules = std::to_array<Rule>({
    {OpKind::Elementwise, fold_constants},
    {OpKind::Elementwise, compute_before_broadcast},
    {OpKind::Elementwise, drop_neutral_operand},
    {OpKind::Elementwise, select_between_constants},
    {OpKind::Elementwise, keep_whole_numbers},
    {Op::Negative, cancel_involution},
    {Op::Invert, cancel_involution},
    {Op::Conjugate, cancel_involution},
    {Op::Conjugate, keep_real_numbers},
    {Op::Real, take_part_of_pair},
    {Op::Imag, take_part_of_pair},
    {Op::Divide, divide_by_power_of_two},
    {Op::Power, expand_constant_power},
    {Op::Multiply, square_magnitude_directly},
    {Op::Exp, turn_by_angle},
    {Op::Where, pick_known_branch},
    {Op::Cast, skip_widening_cast},
    {Op::Cast, skip_rounding_of_scatter},
    {OpKind::View, view_of_scalar},
    {Op::Broadcast, merge_broadcasts},
    {Op::Reshape, merge_reshapes},
    {Op::Transpose, merge_transposes},
    {Op::Slice, read_what_was_written},
    {Op::Reduce, sum_before_ravel},
    {Op::Scatter, scatter_by_selection},
});

}  // namespace

void simplify(Program& program, const PassOptions& options) {
  if (!options.optimize) return;
  program.function = apply_rules(program.function, rules);
  std::erase_if(program.function.checks, [](const Check& check) { return match(check.condition, 1); });
  std::erase_if(program.function.assertions, [](const Assertion& assertion) { return match(assertion.holds, 1); });
}

}  // namespace ingot
