#include "ir/index_map.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "ir/build.h"
#include "tests/ir/size_evaluation.h"

namespace ingot::testing {
namespace {

using Point = std::vector<int64_t>;

const Size n = Size::variable("n");
const Size m = Size::variable("m");
const Bindings sizes{{"n", 3}, {"m", 4}};

Point evaluate_all(const std::vector<Size>& expressions, const Bindings& bindings) {
  Point values;
  for (const Size& expression : expressions) values.push_back(evaluate(expression, bindings));
  return values;
}

// In row-major order.
std::vector<Point> points_of(const Shape& shape) {
  std::vector<Point> points{{}};
  for (const int64_t extent : evaluate_all(shape, sizes)) {
    std::vector<Point> longer;
    for (const Point& point : points)
      for (int64_t i = 0; i < extent; ++i) longer.emplace_back(point).push_back(i);
    points = longer;
  }
  return points;
}

Bindings at(const Point& point, Bindings bindings = sizes) {
  for (size_t axis = 0; axis < point.size(); ++axis) bindings["i" + std::to_string(axis)] = point[axis];
  return bindings;
}

// The operand's element that each of a view's elements shows.
std::vector<Point> shown_by(Value view) {
  const Index source = source_index(view, make_index(view.shape(), "i"));
  std::vector<Point> shown;
  for (const Point& point : points_of(view.shape())) shown.push_back(evaluate_all(source, at(point)));
  return shown;
}

Value tensor(Graph& graph, Shape shape) { return graph.add({Op::Parameter, {}, {DType::F32, std::move(shape)}}); }

TEST_CASE("a reshape keeps the row-major order", "[index_map]") {
  const std::vector<Shape> shapes{{n, m, 2}, {2 * n * m},   {m, n, 2},       {n, 2 * m},   {2, m * n},
                                  {n, 2, m}, {n * m, 2, 1}, {1, n, 1, m, 2}, {3, 4, 2},    {2, 3, 2, 2},
                                  {24},      {4, 6},        {n, 8},          {2, 1, m, n}, {2, 6, 2}};
  Graph graph(DType::F32);
  for (const Shape& from : shapes) {
    for (const Shape& to : shapes) {
      if (from == to) continue;
      INFO(text("({}) to ({})", join(from), join(to)));
      CHECK(shown_by(reshape(tensor(graph, from), to)) == points_of(from));
    }
  }
}

TEST_CASE("unflatten counts in row-major order, and flatten undoes it", "[index_map]") {
  const Shape shape = GENERATE(Shape{n, m}, Shape{2, 3, 4}, Shape{n, 1, 5, m});
  const Size position = Size::index("i0", product(shape));
  const Index index = unflatten(position, shape);
  int64_t count = 0;
  for (const Point& point : points_of(shape)) CHECK(evaluate_all(index, at({count++})) == point);
  CHECK(to_string(flatten(index, shape)) == "i0");
}

TEST_CASE("transposes, broadcasts and slices show the elements that NumPy's do", "[index_map]") {
  Graph graph(DType::F32);
  const auto check = [](Value view, const std::function<Point(const Point&)>& source) {
    std::vector<Point> expected = points_of(view.shape());
    std::ranges::transform(expected, expected.begin(), source);
    CHECK(shown_by(view) == expected);
  };
  check(transpose(tensor(graph, {n, m, 2}), {2, 0, 1}), [](const Point& p) { return Point{p[1], p[2], p[0]}; });
  check(broadcast(tensor(graph, {1, m}), {2, n, m}), [](const Point& p) { return Point{0, p[2]}; });
  check(slice(tensor(graph, {n, m}), {n - 1, 1}, {-1, 2}, {n, floor_divide(m, 2)}),
        [](const Point& p) { return Point{2 - p[0], 1 + 2 * p[1]}; });
}

TEST_CASE("an update covers just the elements of its slice", "[index_map]") {
  const bool is_symbolic = GENERATE(false, true);
  const int64_t step = GENERATE(-3, -2, -1, 1, 2, 3);
  constexpr int64_t extent = 7;
  for (int64_t start = 0; start < extent; ++start) {
    const int64_t longest = (step > 0 ? extent - 1 - start : -start) / step + 1;
    for (int64_t length = 0; length <= longest; ++length) {
      const Bindings bindings{{"extent", extent}, {"start", start}, {"step", step}, {"length", length}};
      const auto size = [&](const char* name, Interval bounds = {.low = 0}) {
        return is_symbolic ? Size::variable(name, bounds) : bindings.at(name);
      };
      Graph graph(DType::F32);
      const Value whole = tensor(graph, {size("extent")});
      const Value updated = update(whole, tensor(graph, {size("length")}), {size("start")}, {size("step", {})});
      if (updated.op() != Op::Update) continue;
      const UpdatedPart part = updated_part(updated, make_index(whole.shape(), "i"));
      std::map<int64_t, int64_t> expected;
      std::map<int64_t, int64_t> found;
      for (int64_t i = 0; i < length; ++i) expected[start + i * step] = i;
      for (int64_t i = 0; i < extent; ++i)
        if (evaluate(part.is_inside, at({i}, bindings)) >= 0) found[i] = evaluate(part.index[0], at({i}, bindings));
      CAPTURE(start, step, length);
      CHECK(found == expected);
    }
  }
}

TEST_CASE("a reduction's operand interleaves kept and reduced indices", "[index_map]") {
  Graph graph(DType::F32);
  const Value sum = reduce(Op::Reduce, Op::Add, tensor(graph, {n, 5, m, 6}), {0, 2});
  CHECK(reduced_shape(sum) == Shape{n, m});
  CHECK(operand_index(sum, {1, 2}, {3, 4}) == Index{3, 1, 4, 2});
}

}  // namespace
}  // namespace ingot::testing
