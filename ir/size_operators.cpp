// The operators that lead out of the ring: //, %, min and max. Each makes an atom only of what it cannot simplify.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "ir/size_atoms.h"

namespace ingot {
namespace {

using Kind = Atom::Kind;

// The quotient of two terms, if it is exact.
std::optional<Term> divide_terms(Term a, const Term& b) {
  if (b.coefficient == -1) return divide_terms((-Size({a})).terms()[0], {1, b.factors});
  if (a.coefficient % b.coefficient != 0) return std::nullopt;
  a.coefficient /= b.coefficient;
  for (const AtomPtr& factor : b.factors) {
    const auto found = std::ranges::find_if(a.factors, [&](const AtomPtr& f) { return compare(*f, *factor) == 0; });
    if (found == a.factors.end()) return std::nullopt;
    a.factors.erase(found);
  }
  return a;
}

// a = quotient * divisor + rest
struct Division {
  Size quotient;
  Size rest;
};

Division divide_termwise(const Size& a, const Size& divisor) {
  const Term& leading = divisor.terms()[0];
  std::vector<Term> terms;
  for (const Term& term : a.terms()) {
    if (auto exact = divide_terms(term, leading))
      terms.push_back(std::move(*exact));
    else if (term.factors.empty() && leading.factors.empty() && term.coefficient > 0)
      terms.push_back({term.coefficient / leading.coefficient, {}});
  }
  const Size quotient(std::move(terms));
  return {quotient, a - quotient * divisor};
}

Division divide(const Size& a, const Size& divisor) {
  Division division = divide_termwise(a, divisor);
  // A rest that may be negative, where `a` is not, would cost a sign test in generated code.
  const bool is_simpler =
      divisor.terms().size() == 1 && (provably_nonnegative(division.rest) || !provably_nonnegative(a));
  if (is_simpler || division.rest == 0 || provably_within(division.rest, divisor)) return division;
  // An offset may have the divisor's leading term and still be smaller.
  const int64_t whole = constant_term(division.quotient);
  const auto less_by = [&](int64_t excess) -> std::optional<Division> {
    const Division less{division.quotient - excess, division.rest + excess * divisor};
    return less.quotient != 0 && provably_within(less.rest, divisor) ? std::optional(less) : std::nullopt;
  };
  if (const auto less = whole != 0 ? less_by(whole) : std::nullopt) return *less;
  if (const auto less = whole > 1 ? less_by(1) : std::nullopt) return *less;
  return {0, a};
}

// Divides both by their coefficients' greatest common divisor, and returns that.
int64_t cancel_common_factor(Size& a, Size& b) {
  int64_t common = 0;
  for (const Size* size : {&a, &b})
    for (const Term& term : size->terms())
      common = term.coefficient == Interval().low ? 1 : std::gcd(common, term.coefficient);
  a = divide_termwise(a, common).quotient;
  b = divide_termwise(b, common).quotient;
  return common;
}

Division divide_constants(int64_t a, int64_t b) {
  const bool rounds_up = a % b < 0;
  return {a / b - (rounds_up ? 1 : 0), a % b + (rounds_up ? b : 0)};
}

// The part of a's constant that is too small to change a quotient: (4 * i + 1) // 8 is 4 * i // 8.
int64_t below_common_factor(const Size& a, const Size& divisor) {
  int64_t common = divisor.constant().value_or(1);
  for (const Term& term : a.terms())
    if (!term.factors.empty()) common = std::gcd(common, term.coefficient % common);
  return divide_constants(constant_term(a), common).rest.constant().value_or(0);
}

// The same modulo `divisor`, with constant distances added up: (i + 1 + 2 % n) % n is (i + 3 % n) % n. So neighbours in
// a periodic stencil have the same index, and it still wraps only once.
Size with_one_distance(const Size& a, const Size& divisor) {
  const auto is_modest = [](int64_t number) { return std::in_range<int32_t>(number); };
  const int64_t own = constant_term(a);
  if (own == 0 || !is_modest(own) || !a.varies() || divisor.varies()) return a;
  for (const Term& term : a.terms()) {
    if (term.factors.size() != 1 || term.factors[0]->kind != Kind::Remainder || !is_modest(term.coefficient)) continue;
    // A common factor stands outside, as in 2 % (2 * n).
    const std::vector<Size>& operands = term.factors[0]->operands;
    const std::optional<int64_t> other = operands[0].constant();
    if (!other || !is_modest(*other) || operands[1] * term.coefficient != divisor) continue;
    const Size rest = a - own - Size({term});
    if (provably_nonnegative(rest)) return rest + remainder(own + *other * term.coefficient, divisor);
  }
  return a;
}

// Values of which `a` is the extreme: max(x, y) + 1 is the maximum of x + 1 and y + 1, and so is 1 - min(-x, -y).
void gather_candidates(const Size& a, Kind extreme, std::vector<Size>& candidates) {
  constexpr size_t most_candidates = 12;
  const Kind opposite = extreme == Kind::Max ? Kind::Min : Kind::Max;
  for (const Term& term : a.terms()) {
    if (term.factors.size() != 1 || term.factors[0]->kind != (term.coefficient > 0 ? extreme : opposite)) continue;
    // Spreading a factor over a far bound, as in 4 * min(n, 2**60), could overflow.
    const auto is_huge = [&](const Size& operand) {
      return std::ranges::any_of(operand.terms(), [&](const Term& inner) {
        return std::abs(static_cast<double>(inner.coefficient) * static_cast<double>(term.coefficient)) > 0x1p59;
      });
    };
    if (a.terms().size() + candidates.size() > most_candidates ||
        std::ranges::any_of(term.factors[0]->operands, is_huge))
      break;
    for (const Size& operand : term.factors[0]->operands)
      gather_candidates(a - Size({term}) + operand * term.coefficient, extreme, candidates);
    return;
  }
  candidates.push_back(a);
}

Size extreme_of(const Size& a, const Size& b, Kind extreme) {
  const auto beats = [&](const Size& x, const Size& y) {
    return provably_nonnegative(extreme == Kind::Max ? x - y : y - x);
  };
  if (a.constant() && b.constant()) return (*a.constant() > *b.constant()) == (extreme == Kind::Max) ? a : b;
  const auto merge = [&](std::vector<Size>& kept, std::vector<Size> more) {
    for (const auto& [losers, rivals] : {std::pair(&more, &kept), std::pair(&kept, &more)})
      std::erase_if(*losers, [&](const Size& candidate) {
        return std::ranges::any_of(*rivals, [&](const Size& rival) { return beats(rival, candidate); });
      });
    kept.insert(kept.end(), more.begin(), more.end());
  };
  std::vector<Size> kept;
  for (const Size& side : {a, b}) {
    std::vector<Size> candidates;
    gather_candidates(side, extreme, candidates);
    // The operands of one atom have been tried against each other.
    if (side.atom() != nullptr)
      merge(kept, std::move(candidates));
    else
      for (const Size& candidate : candidates) merge(kept, {candidate});
  }
  std::ranges::sort(kept);
  return kept.size() == 1 ? kept[0] : make_atom(extreme, std::move(kept));
}

}  // namespace

Size floor_divide(const Size& a, const Size& b) {
  if (b == 0) return 0;
  if (b.bounds().high < 0) return floor_divide(-a, -b);
  if (a.constant() && b.constant()) return divide_constants(*a.constant(), *b.constant()).quotient;
  auto [quotient, rest] = divide(a, b);
  if (rest == 0 || provably_within(rest, b)) return quotient;
  if (rest.constant() && b.constant()) return quotient + floor_divide(rest, b);
  Size divisor = b;
  rest = rest - below_common_factor(rest, b);
  cancel_common_factor(rest, divisor);
  if (divisor == 1) return quotient + rest;
  const Atom* inner = rest.atom();
  if (inner != nullptr && inner->kind == Kind::Quotient && inner->operands[1].constant() && divisor.constant())
    return quotient + floor_divide(inner->operands[0], inner->operands[1] * divisor);
  return quotient + make_atom(Kind::Quotient, {rest, divisor});
}

Size remainder(const Size& a, const Size& b) {
  if (b == 0) return 0;
  if (b.bounds().high < 0) return -remainder(-a, -b);
  if (a.constant() && b.constant()) return divide_constants(*a.constant(), *b.constant()).rest;
  Size rest = divide(with_one_distance(a, b), b).rest;
  if (rest == 0 || provably_within(rest, b)) return rest;
  if (rest.constant() && b.constant()) return remainder(rest, b);
  Size divisor = b;
  const int64_t low = below_common_factor(rest, b);
  rest = rest - low;
  const int64_t common = cancel_common_factor(rest, divisor);
  return (divisor == 1 ? 0 : make_atom(Kind::Remainder, {rest, divisor}) * common) + low;
}

Size min(const Size& a, const Size& b) { return extreme_of(a, b, Kind::Min); }
Size max(const Size& a, const Size& b) { return extreme_of(a, b, Kind::Max); }

}  // namespace ingot
