// Random expressions, built in the algebra and in plain integers side by side.
#include <catch2/catch_test_macros.hpp>
#include <cctype>
#include <random>

#include "ir/diagnostic.h"
#include "tests/ir/size_evaluation.h"

namespace ingot::testing {
namespace {

constexpr int expression_count = 6000;
constexpr int point_count = 48;

struct Sample {
  Size size;
  std::string written;
  std::vector<std::optional<int64_t>> values;  // at each point, unless Python would divide by zero there
};

class Sampler {
 public:
  Sampler() {
    for (int i = 0; i < point_count; ++i) points.push_back(draw_point());
  }

  Sample draw(int depth) {
    if (depth == 0 || between(0, 7) == 0) return draw_leaf();
    const Sample a = draw(depth - 1);
    const Sample b = draw(static_cast<int>(between(0, depth - 1)));
    switch (between(0, 6)) {
      case 0: return combine(a.size + b.size, "add", a, b, std::plus());
      case 1: return combine(a.size - b.size, "subtract", a, b, std::minus());
      case 2: return combine(a.size * b.size, "multiply", a, b, std::multiplies());
      case 3: return combine(floor_divide(a.size, b.size), "floor_divide", a, as_divisor(b), python_quotient);
      case 4: return combine(remainder(a.size, b.size), "remainder", a, as_divisor(b), python_remainder);
      case 5: return combine(min(a.size, b.size), "min", a, b, [](int64_t x, int64_t y) { return std::min(x, y); });
      default: return combine(max(a.size, b.size), "max", a, b, [](int64_t x, int64_t y) { return std::max(x, y); });
    }
  }

  const Size n = Size::variable("n");
  const Size m = Size::variable("m");
  const Size unbounded = Size::variable("s", Interval());
  const std::vector<Size> leaves{n,
                                 m,
                                 unbounded,
                                 Size::variable("k"),
                                 Size::variable("b", {-3, 5}),
                                 Size::variable("p", {.low = 2}),
                                 Size::index("i", n),
                                 Size::index("j", m),
                                 Size::index("f", (n * m)),
                                 Size::index("h", ceil_divide(n, 2)),
                                 Size::index("c", 6)};
  std::vector<Bindings> points;

 private:
  // The standard distributions differ between libraries.
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }

  Bindings draw_point() {
    const int64_t reach = between(1, 12);
    const int64_t rows = between(1, reach);
    const int64_t columns = between(1, reach);
    return {{"n", rows},
            {"m", columns},
            {"s", between(-reach, reach)},
            {"k", between(0, reach)},
            {"b", between(-3, 5)},
            {"p", between(2, reach + 1)},
            {"i", between(0, rows - 1)},
            {"j", between(0, columns - 1)},
            {"f", between(0, rows * columns - 1)},
            {"h", between(0, (rows - 1) / 2)},
            {"c", between(0, 5)}};
  }

  Sample draw_leaf() {
    const Size leaf = between(0, 2) == 0 ? between(-4, 8) : leaves[between(0, std::ssize(leaves) - 1)];
    Sample sample{leaf, to_string(leaf)};
    for (const Bindings& point : points) sample.values.emplace_back(evaluate(leaf, point));
    return sample;
  }

  static Sample as_divisor(Sample sample) {
    for (std::optional<int64_t>& value : sample.values)
      if (value == 0) value.reset();
    return sample;
  }

  static Sample combine(const Size& size, const char* name, const Sample& a, const Sample& b,
                        const std::function<int64_t(int64_t, int64_t)>& apply) {
    Sample sample{size, text("{}({}, {})", name, a.written, b.written)};
    sample.values.resize(point_count);
    for (int i = 0; i < point_count; ++i)
      if (a.values[i] && b.values[i]) sample.values[i] = apply(*a.values[i], *b.values[i]);
    return sample;
  }

  std::mt19937_64 random_{2024};  // NOLINT(cert-msc51-cpp): the same expressions in every run
};

// Evaluates text with Python's precedence.
class Reader {
 public:
  Reader(std::string_view source, const Bindings& bindings) : rest_(source), bindings_(bindings) {}

  int64_t sum() {
    for (int64_t value = term();;) {
      if (take(" + "))
        value += term();
      else if (take(" - "))
        value -= term();
      else
        return value;
    }
  }

  bool is_done() const { return rest_.empty(); }

 private:
  bool take(std::string_view token) {
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  int64_t term() {
    for (int64_t value = factor();;) {
      if (take(" * "))
        value *= factor();
      else if (take(" // "))
        value = python_quotient(value, factor());
      else if (take(" % "))
        value = python_remainder(value, factor());
      else
        return value;
    }
  }

  int64_t factor() {
    if (take("-")) return -factor();
    std::string word;
    for (; !rest_.empty() && std::isalnum(rest_[0]) != 0; rest_.remove_prefix(1)) word += rest_[0];
    if (!take("(")) return std::isdigit(word[0]) != 0 ? std::stoll(word) : bindings_.at(word);
    std::vector<int64_t> values{sum()};
    while (take(", ")) values.push_back(sum());
    take(")");
    return word == "min" ? std::ranges::min(values) : std::ranges::max(values);
  }

  std::string_view rest_;
  const Bindings& bindings_;
};

using Predicate = std::function<bool(const Bindings& point, int64_t value)>;

// `claim` turns a size into something that must hold wherever its expression has a value.
void check_everywhere(const std::function<Predicate(const Size&, Sampler&)>& claim) {
  Sampler sampler;
  std::string counterexamples;
  int checked = 0;
  for (int i = 0; i < expression_count && counterexamples.size() < 2000; ++i) {
    const Sample sample = sampler.draw(1 + i % 4);
    const Predicate holds = claim(sample.size, sampler);
    for (int point = 0; holds && point < point_count; ++point) {
      if (!sample.values[point]) continue;
      ++checked;
      if (holds(sampler.points[point], *sample.values[point])) continue;
      const auto spell_binding = [](const auto& binding) { return text("{}={}", binding.first, binding.second); };
      counterexamples += text("{} became {} and is {} at {}\n", sample.written, sample.size, *sample.values[point],
                              join(sampler.points[point], spell_binding));
      break;
    }
  }
  INFO(counterexamples);
  REQUIRE(counterexamples.empty());
  CHECK(checked > expression_count);
}

Predicate keeps_value(const Size& size) {
  return [=](const Bindings& point, int64_t value) { return evaluate(size, point) == value; };
}

TEST_CASE("simplification keeps a size's value", "[size]") {
  check_everywhere([](const Size& size, Sampler&) { return keeps_value(size); });
}

TEST_CASE("recombining keeps a size's value", "[size]") {
  check_everywhere([](const Size& size, Sampler&) { return keeps_value(recombine(size)); });
}

TEST_CASE("a size lies within its bounds", "[size]") {
  check_everywhere([](const Size& size, Sampler&) -> Predicate {
    return [bounds = size.bounds()](const Bindings&, int64_t value) {
      return bounds.low <= value && value <= bounds.high;
    };
  });
}

TEST_CASE("what is proved of a size is true", "[size]") {
  check_everywhere([](const Size& size, Sampler& sampler) -> Predicate {
    const Size other = sampler.draw(0).size;
    const bool is_above = provably_nonnegative(size - other);
    const bool is_below = provably_nonnegative(other - size);
    if (!is_above && !is_below) return nullptr;
    return [=](const Bindings& point, int64_t value) {
      return (!is_above || value >= evaluate(other, point)) && (!is_below || value <= evaluate(other, point));
    };
  });
}

TEST_CASE("substituting every variable gives a size's value", "[size]") {
  check_everywhere([](const Size& size, Sampler&) -> Predicate {
    return [=](const Bindings& point, int64_t value) {
      return substitute(size, [&](const Atom& atom) { return Size(point.at(atom.name)); }).constant() == value;
    };
  });
}

TEST_CASE("substituting an expression for a variable keeps a size's value", "[size]") {
  check_everywhere([](const Size& size, Sampler& sampler) -> Predicate {
    const Size shifted = Size::variable("t", Interval()) - 2 * sampler.n;
    const Size changed = substitute(size, std::vector{sampler.unbounded}, std::vector{shifted});
    return [=](Bindings point, int64_t value) {
      point["t"] = point.at("s") + 2 * point.at("n");
      point.erase("s");
      return evaluate(changed, point) == value;
    };
  });
}

TEST_CASE("a size's text has its value in Python", "[size]") {
  check_everywhere([](const Size& size, Sampler&) -> Predicate {
    return [spelt = to_string(size)](const Bindings& point, int64_t value) {
      Reader reader(spelt, point);
      return reader.sum() == value && reader.is_done();
    };
  });
}

}  // namespace
}  // namespace ingot::testing
