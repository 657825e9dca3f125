#include "codegen/lower/together.h"

#include <algorithm>
#include <set>

#include "codegen/lower/arithmetic.h"

namespace ingot::codegen {
namespace {

using Points = std::span<const std::vector<Number>>;

// A result by a quick formula, and a word that is not zero where that may be wrong.
struct Attempt {
  Number result;
  Expr is_doubtful;
};

// If any point's attempt is doubtful, all points take the careful formula.
std::vector<Number> with_one_branch(const char* name, size_t points, const std::function<Attempt(size_t)>& attempt,
                                    const std::function<Number(size_t)>& careful) {
  std::vector<Number> results;
  std::vector<std::vector<scalar::Variable>> parts(points);
  Expr any_doubtful;
  for (size_t point = 0; point < points; ++point) {
    const auto [result, is_doubtful] = attempt(point);
    for (const Expr part : result.parts) parts[point].push_back(part.builder().variable(name, part));
    any_doubtful = any_doubtful ? any_doubtful | is_doubtful : is_doubtful;
    results.push_back(result);
  }
  any_doubtful.builder().when(not_equal(any_doubtful, 0), [&] {
    for (size_t point = 0; point < points; ++point) {
      const Number result = careful(point);
      for (size_t part = 0; part < result.parts.size(); ++part) parts[point][part].set(result.parts[part]);
    }
  });
  for (size_t point = 0; point < points; ++point)
    std::ranges::transform(parts[point], results[point].parts.begin(), &scalar::Variable::get);
  return results;
}

Expr quarter_turns(Op op, Builder& builder) { return builder.integer(op == Op::Cos ? 1 : 0, DType::I32); }

// CUDA's sine branches for huge angles, which keeps the work of several points from overlapping. Here they share one
// branch, and a cosine of the same angles shares the rest.
std::vector<Number> sines(Op op, Points points) {
  const auto sine = [&](const char* function, size_t point) {
    const Expr angle = points[point][0].real();
    return Number{DType::F32, {prelude_call(function, {angle, quarter_turns(op, angle.builder())}, DType::F32)}};
  };
  const auto near = [&](size_t point) {
    return Attempt{sine("near_sine", point), prelude_call("is_far_angle", {points[point][0].real()}, DType::U32)};
  };
  return with_one_branch(op == Op::Cos ? "cosine" : "sine", points.size(), near,
                         [&](size_t point) { return sine("any_sine", point); });
}

// Their one branch is also for magnitudes near overflow.
std::vector<Number> complex_exponentials(Points points) {
  const auto exponential = [&](const char* function, size_t point) {
    const Number& z = points[point][0];
    Number result{DType::C64};
    for (const Op op : {Op::Cos, Op::Sin})
      result.parts.push_back(
          prelude_call(function, {z.real(), z.imaginary(), quarter_turns(op, z.real().builder())}, DType::F32));
    return result;
  };
  const auto near = [&](size_t point) {
    const Number& z = points[point][0];
    return Attempt{exponential("near_exp_times_sine", point),
                   prelude_call("is_far_exponent", {z.real()}, DType::U32) |
                       prelude_call("is_far_angle", {z.imaginary()}, DType::U32)};
  };
  return with_one_branch("exponential", points.size(), near,
                         [&](size_t point) { return exponential("any_exp_times_sine", point); });
}

// CUDA's division branches too, and finds the reciprocal of a common divisor again for each point. The zeros that stand
// in for missing points must not take the branch.
std::vector<Number> quotients(Points points, std::span<const Expr> exist) {
  const DType dtype = points[0][0].dtype;
  const auto near = [&](size_t point) -> Attempt {
    const Expr a = points[point][0].real();
    const Expr b = points[point][1].real();
    const Expr quotient = prelude_call("near_quotient", {a, b, prelude_call("near_reciprocal", {b}, dtype)}, dtype);
    const Expr is_doubtful = prelude_call("is_doubtful_quotient", {a, quotient}, DType::U32);
    return {{dtype, {quotient}}, exist.empty() ? is_doubtful : is_doubtful & convert(exist[point], DType::U32)};
  };
  return with_one_branch("quotient", points.size(), near, [&](size_t point) {
    return Number{dtype, {prelude_call("any_quotient", {points[point][0].real(), points[point][1].real()}, dtype)}};
  });
}

// A single one gains nothing, whether or not it is repeated at all points.
bool are_several_quotients(Points points) {
  const auto differs = [&](const std::vector<Number>& operands) {
    return operands[0].real().instruction() != points[0][0].real().instruction() ||
           operands[1].real().instruction() != points[0][1].real().instruction();
  };
  return std::ranges::any_of(points, differs) && !is_whole_over_constant(points[0][0].real(), points[0][1].real());
}

// In f64 the reciprocal is a division too.
bool share_divisors(Points points) {
  std::set<const scalar::Instruction*> divisors;
  for (const std::vector<Number>& operands : points) divisors.insert(operands[1].real().instruction());
  return 2 * divisors.size() <= points.size();
}

std::vector<Number> few_at_a_time(size_t points,
                                  const std::function<std::vector<Number>(size_t first, size_t count)>& lower) {
  constexpr size_t at_once = 4;  // more would hold too many registers
  std::vector<Number> results;
  for (size_t first = 0; first < points; first += at_once)
    std::ranges::move(lower(first, std::min(at_once, points - first)), std::back_inserter(results));
  return results;
}

}  // namespace

std::vector<Number> lower_at_points(Op op, DType dtype, Points points, Processor processor,
                                    std::span<const Expr> exist) {
  const bool is_together = processor == Processor::Gpu && !points.empty();
  if (is_together && op == Op::Exp && dtype == DType::C64)
    return few_at_a_time(
        points.size(), [&](size_t first, size_t count) { return complex_exponentials(points.subspan(first, count)); });
  if (is_together && op == Op::Divide && (dtype == DType::F32 || (dtype == DType::F64 && share_divisors(points))) &&
      are_several_quotients(points))
    return few_at_a_time(points.size(), [&](size_t first, size_t count) {
      return quotients(points.subspan(first, count), exist.empty() ? exist : exist.subspan(first, count));
    });
  if (is_together && (op == Op::Sin || op == Op::Cos) && dtype == DType::F32) return sines(op, points);
  std::vector<Number> results;
  results.reserve(points.size());
  for (const std::vector<Number>& operands : points)
    results.push_back(lower_elementwise(op, dtype, operands, processor));
  return results;
}

}  // namespace ingot::codegen
