#include "codegen/lower/centred_sum.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "codegen/lower/arithmetic.h"
#include "codegen/lower/together.h"

namespace ingot::codegen {
namespace {

using Kind = TileOp::Kind;

class Matcher {
 public:
  explicit Matcher(const TileProgram& program) : program_(program) {}

  bool is(int op, Op function) const { return ops_[op].kind == Kind::Map && ops_[op].op == function; }
  int operand(int op, int which = 0) const { return ops_[op].operands[which]; }

  // The argument of an exponential, without a constant positive factor, and that factor.
  std::pair<int, double> without_rate(int argument) const {
    if (is(argument, Op::Multiply) || is(argument, Op::Divide))
      if (const std::optional<double> factor = positive_constant(operand(argument, 1)))
        return {operand(argument), is(argument, Op::Divide) ? 1 / *factor : *factor};
    if (is(argument, Op::Multiply))
      if (const std::optional<double> factor = positive_constant(operand(argument)))
        return {operand(argument, 1), *factor};
    return {argument, 1};
  }

  // What `term` is the squared magnitude of.
  std::optional<int> root_of(int term) const {
    if (!is(term, Op::Add)) return is_complex(ops_[term].dtype) ? std::nullopt : squared(term);
    const std::optional<int> real = squared(operand(term));
    const std::optional<int> imaginary = squared(operand(term, 1));
    if (!real || !imaginary || !is(*real, Op::Real) || !is(*imaginary, Op::Imag)) return std::nullopt;
    return operand(*real) == operand(*imaginary) ? std::optional(operand(*real)) : std::nullopt;
  }

  // The reduction of the value, if that is all that the centre needs of the row. Where some value is not finite, the
  // centre then goes with it, and the moving centres give the same infinity or NaN.
  std::optional<int> followed_by(int centre, Op combiner, int value) const {
    const auto reduces_value = [&](const TileOp& op) {
      const int reduced = op.operands[0];
      return op.kind == Kind::Reduce && op.op == combiner &&
             (combiner == Op::Maximum && is_complex(ops_[value].dtype)
                  ? is(reduced, Op::Real) && operand(reduced) == value
                  : reduced == value);
    };
    std::optional<int> reduction;
    for (const int op : program_.sources_of({centre}, [&](int source) { return ops_[source].reduces(); })) {
      if (!ops_[op].reduces()) continue;
      if (!reduces_value(ops_[op])) return std::nullopt;
      if (!reduction) reduction = op;
    }
    return !ops_[centre].varies && ops_[centre].phase > ops_[value].phase ? reduction : std::nullopt;
  }

 private:
  std::optional<int> squared(int op) const {
    return is(op, Op::Multiply) && operand(op) == operand(op, 1) ? std::optional(operand(op)) : std::nullopt;
  }

  std::optional<double> positive_constant(int op) const {
    if (ops_[op].kind != Kind::Immediate || ops_[op].node.op() != Op::Constant) return std::nullopt;
    const std::complex<double> value = to_complex(ops_[op].node.attributes().literal);
    const bool is_moderate = value.real() > 0x1p-60 && value.real() < 0x1p60;
    return value.imag() == 0 && is_moderate ? std::optional(value.real()) : std::nullopt;
  }

  const TileProgram& program_;
  const std::vector<TileOp>& ops_ = program_.ops;
};

double largest(DType dtype) {
  return dtype == DType::F32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

// Any centre near the mean does, so this need not be exact.
Expr share_of_one(Expr count) {
  return convert(prelude_call("rough_reciprocal", {maximum(convert(count, DType::F32), 1.0)}, DType::F32),
                 count.dtype());
}

// The state of a sum of squares. The deviations make up for the rounding of the centre.
struct Moments {
  Expr count, squares;
  std::vector<Expr> centre, deviations;  // by part

  static Moments of(const State& state) {
    const auto middle = state.begin() + 1 + std::ssize(state) / 2;
    return {state[0], state[1], {state.begin() + 2, middle}, {middle, state.end()}};
  }

  State state() const {
    State state{count, squares};
    state.insert(state.end(), centre.begin(), centre.end());
    state.insert(state.end(), deviations.begin(), deviations.end());
    return state;
  }

  Moments about(const std::vector<Expr>& other) const {
    Moments moved{count, squares, other, deviations};
    for (size_t part = 0; part < other.size(); ++part) {
      const Expr shift = centre[part] - other[part];
      moved.deviations[part] = deviations[part] + count * shift;
      moved.squares = moved.squares + shift * (deviations[part] + moved.deviations[part]);
    }
    return moved;
  }
};

}  // namespace

std::optional<CentredSum> CentredSum::match(const TileProgram& program, int op) {
  const TileOp& sum = program.ops[op];
  if (sum.kind != Kind::Reduce || sum.op != Op::Add || !is_inexact(sum.dtype) || is_half(sum.dtype))
    return std::nullopt;
  const Matcher ops(program);
  const int term = sum.operands[0];
  std::optional<int> difference = ops.root_of(term);
  std::optional<double> rate;
  if (ops.is(term, Op::Exp)) std::tie(difference, rate) = ops.without_rate(ops.operand(term));
  if (!difference || !ops.is(*difference, Op::Subtract) || program.ops[term].dtype != sum.dtype) return std::nullopt;
  const int value = ops.operand(*difference);
  const int centre = ops.operand(*difference, 1);
  const bool is_real =
      !is_complex(sum.dtype) || (ops.is(centre, Op::Cast) && !is_complex(program.ops[ops.operand(centre)].dtype));
  const std::optional<int> reduction = ops.followed_by(centre, rate ? Op::Maximum : Op::Add, value);
  if (!is_real || !reduction) return std::nullopt;
  return CentredSum(program.ops[value].dtype, op, value, centre, *reduction, rate);
}

// The state of a sum of exponentials is its centre, which is real and finite, and then its parts.
State CentredSum::identity(Builder& builder) const {
  const DType real = real_dtype(dtype_);
  State state(rate_ ? 1 + part_count(dtype_) : 2 + 2 * part_count(dtype_), builder.constant(0.0, real));
  if (rate_) state[0] = builder.constant(-largest(real), real);
  return state;
}

State CentredSum::add(const State& total, const Registers& registers, std::span<const int> points) const {
  return rate_ ? add_exponentials(total, registers, points) : add_squares(total, registers, points);
}

// It does not exceed 1, and a NaN shows in the centre, so this takes fewer instructions than `exp` does.
Expr CentredSum::weight(Expr value, Expr centre) const {
  const Expr below = value - centre;
  return centre.dtype() == DType::F32
             ? prelude_call("flushing_exp2", {below * (*rate_ * std::numbers::log2e)}, DType::F32)
             : prelude_call("term_exp", {below * *rate_}, DType::F64);
}

std::vector<Number> CentredSum::exponentials_about(Expr centre, std::span<const Number> values) const {
  std::vector<std::vector<Number>> angles;
  if (is_complex(dtype_))
    for (const Number& value : values)
      angles.push_back({{dtype_, {centre.builder().constant(0.0, centre.dtype()), value.imaginary() * *rate_}}});
  std::vector<Number> terms = lower_at_points(Op::Exp, dtype_, angles, Processor::Gpu);
  terms.resize(values.size(), make_constant(centre.builder(), 1.0, dtype_));
  for (size_t point = 0; point < values.size(); ++point)
    for (Expr& part : terms[point].parts) part = part * weight(values[point].real(), centre);
  return terms;
}

State CentredSum::add_exponentials(State state, const Registers& registers, std::span<const int> points) const {
  const Expr old_centre = state[0];
  // The exponential of what stands in for a missing point is zero, which saves a branch around it.
  const Number nothing = make_constant(old_centre.builder(), -std::numeric_limits<double>::infinity(), dtype_);
  std::vector<Number> values;
  std::vector<Expr> reals;
  for (const int point : points) {
    values.push_back(select(registers.is_term(point), registers.at(value_, point), nothing));
    reals.push_back(values.back().real());
  }
  const Expr highest = in_pairs(reals, [](Expr a, Expr b) { return maximum(a, b); });
  state[0] = minimum(maximum(old_centre, highest), largest(old_centre.dtype()));
  const std::vector<Number> terms = exponentials_about(state[0], values);
  for (int part = 0; part < part_count(dtype_); ++part) {
    Expr sum = terms[0].parts[part];
    for (size_t i = 1; i < points.size(); ++i) sum = sum + terms[i].parts[part];
    state[1 + part] = state[1 + part] * weight(old_centre, state[0]) + sum;
  }
  return state;
}

// About the mean of the points before, or about the first point of all.
State CentredSum::add_squares(const State& total, const Registers& registers, std::span<const int> points) const {
  Moments moments = Moments::of(total);
  const Expr is_first = equal(moments.count, 0.0) & registers.is_term(points[0]);
  const Expr zero = is_first.builder().constant(0.0, moments.count.dtype());
  Expr count = zero;
  for (const int point : points) count = select(registers.is_term(point), count + 1.0, count);
  moments.count = moments.count + count;
  Expr squares = zero;
  std::vector<Expr> mean;
  for (int part = 0; part < part_count(dtype_); ++part) {
    const auto at = [&](int point) { return registers.at(value_, point).parts[part]; };
    const Expr centre = moments.centre[part] = select(is_first, at(points[0]), moments.centre[part]);
    for (const int point : points) {
      const Expr deviation = select(registers.is_term(point), at(point) - centre, zero);
      moments.deviations[part] = moments.deviations[part] + deviation;
      squares = squares + deviation * deviation;
    }
    mean.push_back(centre + moments.deviations[part] * share_of_one(moments.count));
  }
  moments.squares = moments.squares + squares;
  return moments.about(mean).state();
}

Expr CentredSum::centre_for(Expr maximum) {
  return minimum(scalar::maximum(maximum, -largest(maximum.dtype())), largest(maximum.dtype()));
}

Expr CentredSum::growth(Expr from, Expr to) const {
  const Number exponent{from.dtype(), {rate_ == 1 ? from - to : (from - to) * *rate_}};
  return lower_elementwise(Op::Exp, exponent.dtype, {&exponent, 1}, Processor::Gpu).real();
}

State CentredSum::combine(const State& a, const State& b) const {
  if (rate_) {
    State state{maximum(a[0], b[0])};
    const Expr shrinkage = weight(minimum(a[0], b[0]), state[0]);
    const Expr is_lower = a[0] < b[0];
    for (size_t i = 1; i < a.size(); ++i)
      state.push_back(select(is_lower, a[i], b[i]) * shrinkage + select(is_lower, b[i], a[i]));
    return state;
  }
  // The centre moves from that of the more numerous, and so not at all for an empty one.
  const Expr is_lighter = a[0] < b[0];
  const Moments first = Moments::of(select(is_lighter, b, a));
  const Moments second = Moments::of(select(is_lighter, a, b));
  const Expr count = first.count + second.count;
  const Expr share = second.count * share_of_one(count);
  std::vector<Expr> centre = first.centre;
  for (size_t part = 0; part < centre.size(); ++part)
    centre[part] = centre[part] + share * (second.centre[part] - centre[part]);
  Moments both = first.about(centre);
  const Moments more = second.about(centre);
  both.count = count;
  both.squares = both.squares + more.squares;
  for (size_t part = 0; part < centre.size(); ++part)
    both.deviations[part] = both.deviations[part] + more.deviations[part];
  return both.state();
}

Number CentredSum::about(const State& state, const Number& centre) const {
  // Rounding must not take squares below zero.
  if (!rate_) return {real_dtype(dtype_), {maximum(Moments::of(state).about(centre.parts).squares, 0.0)}};
  Number sum{dtype_, {state.begin() + 1, state.end()}};
  for (Expr& part : sum.parts) part = part * growth(state[0], centre.real());
  return sum;
}

}  // namespace ingot::codegen
