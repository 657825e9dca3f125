#include "codegen/lower/together.h"

#include <algorithm>
#include <set>

#include "codegen/lower/arithmetic.h"

namespace ingot::codegen {
namespace {

using Points = std::span<const std::vector<Number>>;

// Of the last part of each point's operand. CUDA's sine branches for huge angles, which keeps the work of several
// points from overlapping. Here they share one branch, and a cosine of the same angles shares the rest.
std::vector<Expr> sines(Op op, Points points) {
  Builder& builder = points[0][0].real().builder();
  const Expr quarter_turns = builder.integer(op == Op::Cos ? 1 : 0, DType::I32);
  const auto angle = [&](size_t point) { return points[point][0].parts.back(); };
  const auto sine = [&](const char* function, size_t point) {
    return builder.call(function, {angle(point), quarter_turns}, DType::F32);
  };
  std::vector<scalar::Variable> values;
  Expr any_far = builder.integer(0, DType::U32);
  for (size_t point = 0; point < points.size(); ++point) {
    values.push_back(builder.variable(op == Op::Cos ? "cosine" : "sine", sine("near_sine", point)));
    any_far = any_far | builder.call("is_far_angle", {angle(point)}, DType::U32);
  }
  builder.when(not_equal(any_far, 0), [&] {
    for (size_t point = 0; point < points.size(); ++point) values[point].set(sine("any_sine", point));
  });
  std::vector<Expr> results(values.size());
  std::ranges::transform(values, results.begin(), &scalar::Variable::get);
  return results;
}

std::vector<Number> complex_exponentials(Points points) {
  const std::vector<Expr> cosine = sines(Op::Cos, points);
  const std::vector<Expr> sine = sines(Op::Sin, points);
  std::vector<Number> results(points.size());
  for (size_t point = 0; point < points.size(); ++point)
    results[point] = complex_exponential(points[point][0], cosine[point], sine[point]);
  return results;
}

// CUDA's division branches too, and finds the reciprocal of a common divisor again for each point. The zeros that stand
// in for missing points must not take the branch.
std::vector<Number> quotients(Points points, std::span<const Expr> exist) {
  Builder& builder = points[0][0].real().builder();
  const DType dtype = points[0][0].dtype;
  std::vector<scalar::Variable> values;
  Expr any_doubtful = builder.integer(0, DType::U32);
  for (size_t point = 0; point < points.size(); ++point) {
    const Expr a = points[point][0].real();
    const Expr b = points[point][1].real();
    const Expr reciprocal = prelude_call("near_reciprocal", {b}, dtype);
    const Expr near = prelude_call("near_quotient", {a, b, reciprocal}, dtype);
    values.push_back(builder.variable("quotient", near));
    const Expr is_doubtful = prelude_call("is_doubtful_quotient", {a, near}, DType::U32);
    any_doubtful = any_doubtful | (exist.empty() ? is_doubtful : is_doubtful & convert(exist[point], DType::U32));
  }
  builder.when(not_equal(any_doubtful, 0), [&] {
    for (size_t point = 0; point < points.size(); ++point)
      values[point].set(prelude_call("any_quotient", {points[point][0].real(), points[point][1].real()}, dtype));
  });
  std::vector<Number> results(points.size());
  for (size_t point = 0; point < points.size(); ++point) results[point] = {dtype, {values[point].get()}};
  return results;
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
  std::vector<Number> results;
  results.reserve(points.size());
  if (is_together && (op == Op::Sin || op == Op::Cos) && dtype == DType::F32)
    for (const Expr sine : sines(op, points)) results.push_back({dtype, {sine}});
  else
    for (const std::vector<Number>& operands : points)
      results.push_back(lower_elementwise(op, dtype, operands, processor));
  return results;
}

}  // namespace ingot::codegen
