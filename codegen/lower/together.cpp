#include "codegen/lower/together.h"

#include <algorithm>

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
  constexpr size_t at_once = 4;  // more would hold too many registers
  std::vector<Number> results;
  for (size_t first = 0; first < points.size(); first += at_once) {
    const Points some = points.subspan(first, std::min(at_once, points.size() - first));
    const std::vector<Expr> cosine = sines(Op::Cos, some);
    const std::vector<Expr> sine = sines(Op::Sin, some);
    for (size_t point = 0; point < some.size(); ++point)
      results.push_back(complex_exponential(some[point][0], cosine[point], sine[point]));
  }
  return results;
}

}  // namespace

std::vector<Number> lower_at_points(Op op, DType dtype, Points points, Processor processor) {
  const bool is_together = processor == Processor::Gpu && !points.empty();
  if (is_together && op == Op::Exp && dtype == DType::C64) return complex_exponentials(points);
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
