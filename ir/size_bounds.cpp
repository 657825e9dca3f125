// What is known of a size's value: interval bounds, and a small prover that reasons with symbolic ones.
#include <algorithm>

#include "ir/diagnostic.h"
#include "ir/literal.h"
#include "ir/size_atoms.h"

namespace ingot {
namespace {

using Kind = Atom::Kind;

constexpr Interval unbounded;

bool is_infinite(int64_t bound) { return bound == unbounded.low || bound == unbounded.high; }
int64_t saturate(Integer value) {
  return static_cast<int64_t>(std::clamp<Integer>(value, unbounded.low, unbounded.high));
}

Interval add(Interval a, Interval b) {
  return {a.low == unbounded.low || b.low == unbounded.low ? unbounded.low : saturate(Integer{a.low} + b.low),
          a.high == unbounded.high || b.high == unbounded.high ? unbounded.high : saturate(Integer{a.high} + b.high)};
}

Interval multiply(Interval a, Interval b) {
  // Doubling keeps infinity times -1 infinite.
  const auto times = [](int64_t x, int64_t y) {
    const Integer product = saturate(Integer{x} * y);
    return saturate(is_infinite(x) || is_infinite(y) ? 2 * product : product);
  };
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

Interval quotient_bounds(Interval a, Interval b) {
  if (b.low < 0) return unbounded;
  const int64_t least = std::max<int64_t>(b.low, 1);
  const auto low = a.low >= 0 ? (is_infinite(b.high) || b.low == 0 ? 0 : a.low / b.high) : a.low;
  return {low, is_infinite(a.high) ? a.high : std::max<int64_t>(a.high, 0) / least};
}

// Eliminates one atom at a time, by the bound on it that makes the polynomial least.
class Prover {
 public:
  bool nonnegative(const Size& a) {
    if (a.bounds().low >= 0) return true;
    if (a.bounds().high < 0 || fuel_-- <= 0) return false;
    // Splitting into cases and bounding an index lose nothing, so nothing else is tried after them.
    for (const bool lossless : {true, false}) {
      for (const Term& term : a.terms()) {
        for (const AtomPtr& atom : term.factors) {
          if (atom->kind == Kind::Variable) continue;
          const std::optional<Linear> linear = isolate(a, *atom);
          if (!linear || is_lossless(*atom, linear->rises) != lossless) continue;
          if (eliminate(*atom, *linear)) return true;
          if (lossless) return false;
        }
      }
    }
    return false;
  }

 private:
  // slope * atom + rest, where the sign of the slope is known.
  struct Linear {
    Size slope;
    Size rest;
    bool rises;
  };

  std::optional<Linear> isolate(const Size& a, const Atom& atom) {
    std::vector<Term> with;
    std::vector<Term> without;
    for (Term term : a.terms()) {
      const auto power = std::erase_if(term.factors, [&](const AtomPtr& f) { return compare(*f, atom) == 0; });
      if (power > 1) return std::nullopt;
      (power == 1 ? with : without).push_back(std::move(term));
    }
    const Size slope(std::move(with));
    const bool rises = nonnegative(slope);
    if (!rises && !nonnegative(-slope)) return std::nullopt;
    return Linear{slope, Size(std::move(without)), rises};
  }

  static bool is_lossless(const Atom& atom, bool rises) {
    return atom.kind == Kind::Index || atom.kind == (rises ? Kind::Min : Kind::Max);
  }

  bool eliminate(const Atom& atom, const Linear& linear) {
    const auto holds_at = [&](const Size& value) { return nonnegative(linear.slope * value + linear.rest); };
    const std::vector<Size>& operands = atom.operands;
    switch (atom.kind) {
      case Kind::Index: return holds_at(linear.rises ? 0 : operands[0] - 1);
      case Kind::Min:
      case Kind::Max:
        return is_lossless(atom, linear.rises) ? std::ranges::all_of(operands, holds_at)
                                               : std::ranges::any_of(operands, holds_at);
      case Kind::Remainder: return nonnegative(operands[1]) && holds_at(linear.rises ? 0 : operands[1] - 1);
      case Kind::Quotient: {
        const Size& dividend = operands[0];
        const Size& divisor = operands[1];
        if (!nonnegative(divisor)) return false;
        if (nonnegative(dividend) && holds_at(linear.rises ? 0 : dividend)) return true;
        // dividend - divisor < divisor * quotient <= dividend, and an integer above -1 is not negative.
        const Size scaled = linear.rises ? dividend - divisor + 1 : dividend;
        return nonnegative(linear.slope * scaled + (linear.rest + 1) * divisor - 1);
      }
      case Kind::Variable: break;
    }
    return false;
  }

  int fuel_ = 48;
};

}  // namespace

Interval bounds_of(std::span<const Term> terms) {
  Interval sum{0, 0};
  for (const Term& term : terms) {
    Interval product{term.coefficient, term.coefficient};
    for (const AtomPtr& factor : term.factors) product = multiply(product, factor->bounds);
    sum = add(sum, product);
  }
  return sum;
}

Interval bounds_of(Kind kind, std::span<const Size> operands) {
  Interval first = operands[0].bounds();
  const Interval second = operands[1].bounds();
  if (kind == Kind::Quotient) return quotient_bounds(first, second);
  if (kind == Kind::Remainder) {
    if (second.low < 0) return unbounded;
    return {0, is_infinite(second.high) ? second.high : std::max<int64_t>(second.high, 1) - 1};
  }
  const auto extreme = [&](int64_t a, int64_t b) { return kind == Kind::Min ? std::min(a, b) : std::max(a, b); };
  for (const Size& operand : operands)
    first = {extreme(first.low, operand.bounds().low), extreme(first.high, operand.bounds().high)};
  return first;
}

bool provably_nonnegative(const Size& a) {
  try {
    return Prover().nonnegative(a);
  } catch (const Error&) {
    return false;  // an overflow in the prover's own arithmetic is no fault of the program's
  }
}

bool provably_equal(const Size& a, const Size& b) {
  return a == b || (provably_nonnegative(a - b) && provably_nonnegative(b - a));
}

}  // namespace ingot
