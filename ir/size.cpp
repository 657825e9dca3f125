// Polynomials: their canonical form, ring operations, substitution and text.
#include "ir/size.h"

#include <algorithm>
#include <ranges>

#include "ir/diagnostic.h"
#include "ir/size_atoms.h"

namespace ingot {

struct Size::Polynomial {
  std::vector<Term> terms;
  Interval bounds;
  bool varies = false;
  size_t hash = 0;
};

namespace {

using Kind = Atom::Kind;

[[noreturn]] void overflow() { throw Error("arithmetic on sizes overflows 64 bits"); }

std::strong_ordering compare_factors(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return b.factors.size() <=> a.factors.size();
  for (size_t i = 0; i < a.factors.size(); ++i)
    if (const auto order = compare(*a.factors[i], *b.factors[i]); order != 0) return order;
  return std::strong_ordering::equal;
}

std::vector<Term> canonical(std::vector<Term> terms) {
  for (Term& term : terms)
    std::ranges::sort(term.factors, [](const AtomPtr& a, const AtomPtr& b) { return compare(*a, *b) < 0; });
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return compare_factors(a, b) < 0; });
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (merged.empty() || compare_factors(merged.back(), term) != 0)
      merged.push_back(std::move(term));
    else if (__builtin_add_overflow(merged.back().coefficient, term.coefficient, &merged.back().coefficient))
      overflow();
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  return merged;
}

Size finish_atom(Atom atom) {
  atom.varies = atom.kind == Kind::Index || std::ranges::any_of(atom.operands, &Size::varies);
  atom.hash = static_cast<size_t>(atom.kind);
  for (const char letter : atom.name) atom.hash = combine_hashes(atom.hash, letter);
  for (const Size& operand : atom.operands) atom.hash = combine_hashes(atom.hash, operand.hash());
  return Size(std::make_shared<const Atom>(std::move(atom)));
}

bool is_leaf(const Atom& atom) { return atom.kind == Kind::Variable || atom.kind == Kind::Index; }

Size simplified_atom(Kind kind, const std::vector<Size>& operands) {
  if (kind == Kind::Quotient) return floor_divide(operands[0], operands[1]);
  if (kind == Kind::Remainder) return remainder(operands[0], operands[1]);
  Size extreme = operands[0];
  for (const Size& operand : std::span(operands).subspan(1))
    extreme = kind == Kind::Min ? min(extreme, operand) : max(extreme, operand);
  return extreme;
}

// Rebuilds `a` from the leaves up. `change` sees each atom with its operands already changed.
using Change = std::function<std::optional<Size>(const Atom&, const std::vector<Size>&)>;

Size transform(const Size& a, const Change& change) {
  Size sum;
  for (const Term& term : a.terms()) {
    Size rebuilt = term.coefficient;
    for (const AtomPtr& factor : term.factors) {
      std::vector<Size> operands = factor->operands;
      if (!is_leaf(*factor))
        for (Size& operand : operands) operand = transform(operand, change);
      std::optional<Size> changed = change(*factor, operands);
      if (!changed) changed = operands == factor->operands ? Size(factor) : simplified_atom(factor->kind, operands);
      rebuilt = rebuilt * *changed;
    }
    sum = sum + rebuilt;
  }
  return sum;
}

int count_divisions(const Size& a) {
  int count = 0;
  for (const Term& term : a.terms())
    for (const AtomPtr& factor : term.factors)
      if (factor->varies && !is_leaf(*factor)) count += 1 + count_divisions(factor->operands[0]);
  return count;
}

bool is_division(const Atom& atom) { return atom.kind == Kind::Quotient || atom.kind == Kind::Remainder; }

std::string spell_operand(const Size& a) {
  const bool is_tight = a.atom() != nullptr ? !is_division(*a.atom()) : a.constant() >= 0;
  return is_tight ? to_string(a) : "(" + to_string(a) + ")";
}

std::string spell_atom(const Atom& atom) {
  if (is_leaf(atom)) return atom.name;
  if (!is_division(atom)) return text("{}({})", atom.kind == Kind::Min ? "min" : "max", join(atom.operands));
  return text("{} {} {}", spell_operand(atom.operands[0]), atom.kind == Kind::Quotient ? "//" : "%",
              spell_operand(atom.operands[1]));
}

std::string spell_magnitude(const Term& term, bool follows_unary_minus) {
  std::string digits = std::to_string(term.coefficient).substr(term.coefficient < 0 ? 1 : 0);
  if (term.factors.empty()) return digits;
  if (digits == "1" && term.factors.size() == 1 && !follows_unary_minus) return spell_atom(*term.factors[0]);
  const std::string factors = join(term.factors, [](const AtomPtr& f) { return spell_operand(Size(f)); }, " * ");
  return digits == "1" ? factors : digits + " * " + factors;
}

}  // namespace

std::strong_ordering compare(const Atom& a, const Atom& b) {
  if (&a == &b) return std::strong_ordering::equal;
  if (const auto order = std::tie(a.kind, a.name, a.hash) <=> std::tie(b.kind, b.name, b.hash); order != 0)
    return order;
  return a.operands <=> b.operands;
}

Size make_atom(Kind kind, std::vector<Size> operands) {
  const Interval bounds = bounds_of(kind, operands);
  return finish_atom({.kind = kind, .operands = std::move(operands), .bounds = bounds});
}

Size::Size(int64_t constant) {
  static const Size zero(std::vector<Term>{});
  *this = constant == 0 ? zero : Size(std::vector<Term>{{constant, {}}});
}

Size::Size(AtomPtr atom) : Size(std::vector<Term>{{1, {std::move(atom)}}}) {}

Size::Size(std::vector<Term> terms) {
  Polynomial polynomial{.terms = canonical(std::move(terms))};
  polynomial.bounds = bounds_of(polynomial.terms);
  for (const Term& term : polynomial.terms) {
    polynomial.hash = combine_hashes(polynomial.hash + 1, term.coefficient);
    for (const AtomPtr& factor : term.factors) {
      polynomial.hash = combine_hashes(polynomial.hash, factor->hash);
      polynomial.varies |= factor->varies;
    }
  }
  polynomial_ = std::make_shared<const Polynomial>(std::move(polynomial));
}

Size Size::variable(std::string name, Interval bounds) {
  return finish_atom({.kind = Kind::Variable, .name = std::move(name), .bounds = bounds});
}

Size Size::index(std::string name, Size extent) {
  const int64_t high = extent.bounds().high;
  const Interval bounds{0, high == Interval().high ? high : std::max<int64_t>(high, 1) - 1};
  return finish_atom({.kind = Kind::Index, .name = std::move(name), .operands = {std::move(extent)}, .bounds = bounds});
}

std::span<const Term> Size::terms() const { return polynomial_->terms; }
bool Size::varies() const { return polynomial_->varies; }
Interval Size::bounds() const { return polynomial_->bounds; }
size_t Size::hash() const { return polynomial_->hash; }
bool Size::is_index() const { return atom() != nullptr && atom()->kind == Atom::Kind::Index; }

bool Size::is_variable() const { return atom() != nullptr && is_leaf(*atom()); }

std::optional<int64_t> Size::constant() const {
  if (terms().empty()) return 0;
  return terms()[0].factors.empty() ? std::optional(terms()[0].coefficient) : std::nullopt;
}

const Atom* Size::atom() const {
  const bool is_bare = terms().size() == 1 && terms()[0].coefficient == 1 && terms()[0].factors.size() == 1;
  return is_bare ? terms()[0].factors[0].get() : nullptr;
}

std::strong_ordering Size::operator<=>(const Size& other) const {
  if (polynomial_ == other.polynomial_) return std::strong_ordering::equal;
  return std::lexicographical_compare_three_way(terms().begin(), terms().end(), other.terms().begin(),
                                                other.terms().end(), [](const Term& a, const Term& b) {
                                                  const auto order = compare_factors(a, b);
                                                  return order != 0 ? order : a.coefficient <=> b.coefficient;
                                                });
}

Size operator+(const Size& a, const Size& b) {
  if (a.terms().empty()) return b;
  if (b.terms().empty()) return a;
  std::vector<Term> terms(a.terms().begin(), a.terms().end());
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Size(std::move(terms));
}

Size operator-(const Size& a) { return a * -1; }
Size operator-(const Size& a, const Size& b) { return a + -b; }

Size operator*(const Size& a, const Size& b) {
  constexpr size_t most_factors = 4096;
  if (a.constant() == 1) return b;
  if (b.constant() == 1) return a;
  if (a.terms().size() * b.terms().size() * std::max(degree(a) + degree(b), 1) > most_factors)
    throw Error("this expression of sizes is too large to work with");
  std::vector<Term> terms;
  for (const Term& left : a.terms()) {
    for (const Term& right : b.terms()) {
      Term& term = terms.emplace_back(left);
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &term.coefficient)) overflow();
      term.factors.insert(term.factors.end(), right.factors.begin(), right.factors.end());
    }
  }
  return Size(std::move(terms));
}

Size product(std::span<const Size> factors) {
  Size result = 1;
  for (const Size& factor : factors) result = result * factor;
  return result;
}

int64_t constant_term(const Size& a) {
  return !a.terms().empty() && a.terms().back().factors.empty() ? a.terms().back().coefficient : 0;
}

int degree(const Size& a) { return a.terms().empty() ? 0 : static_cast<int>(a.terms()[0].factors.size()); }

Size substitute(const Size& a, const std::function<std::optional<Size>(const Atom&)>& replacement) {
  return transform(a, [&](const Atom& atom, const auto&) { return is_leaf(atom) ? replacement(atom) : std::nullopt; });
}

Size substitute(const Size& a, std::span<const Size> variables, std::span<const Size> values) {
  return substitute(a, [&](const Atom& atom) -> std::optional<Size> {
    for (size_t i = 0; i < variables.size(); ++i)
      if (variables[i].atom() != nullptr && compare(*variables[i].atom(), atom) == 0) return values[i];
    return std::nullopt;
  });
}

bool depends_on(const Size& a, const Size& variable) {
  for (const Term& term : a.terms()) {
    for (const AtomPtr& factor : term.factors) {
      const auto in_operand = [&](const Size& operand) { return depends_on(operand, variable); };
      if (is_leaf(*factor) ? compare(*factor, *variable.atom()) == 0
                           : std::ranges::any_of(factor->operands, in_operand))
        return true;
    }
  }
  return false;
}

std::optional<Size> stride_along(const Size& a, const Size& index) {
  std::vector<Term> stride;
  for (Term term : a.terms()) {
    if (!depends_on(Size({term}), index)) continue;
    const auto removed = std::erase_if(term.factors, [&](const AtomPtr& f) { return compare(*f, *index.atom()) == 0; });
    if (removed != 1 || Size({term}).varies()) return std::nullopt;
    stride.push_back(std::move(term));
  }
  return Size(std::move(stride));
}

Size recombine(const Size& a) {
  if (count_divisions(a) == 0) return a;
  const Size expanded = transform(a, [](const Atom& atom, const std::vector<Size>& operands) -> std::optional<Size> {
    if (atom.kind != Kind::Remainder || !atom.varies) return std::nullopt;
    return operands[0] - operands[1] * floor_divide(operands[0], operands[1]);
  });
  return count_divisions(expanded) < count_divisions(a) ? expanded : a;
}

double approximate(const Size& size, double variable) {
  const auto of_atom = [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::Variable) return variable;
    const auto values =
        atom.operands | std::views::transform([&](const Size& operand) { return approximate(operand, variable); });
    if (atom.kind == Atom::Kind::Min) return std::ranges::min(values);
    if (atom.kind == Atom::Kind::Max) return std::ranges::max(values);
    return atom.kind == Atom::Kind::Quotient ? values[0] / std::max(values[1], 1.0) : values[1] / 2;
  };
  double sum = 0;
  for (const Term& term : size.terms()) {
    auto product = static_cast<double>(term.coefficient);
    for (const AtomPtr& factor : term.factors) product *= of_atom(*factor);
    sum += term.coefficient < 0 && !term.factors.empty() ? product / 2 : product;
  }
  return sum;
}

std::string to_string(const Size& a) {
  std::string spelt;
  // Positive terms go first, so that n - k reads as it was written.
  for (const bool negative : {false, true}) {
    for (const Term& term : a.terms()) {
      if ((term.coefficient < 0) != negative) continue;
      const bool is_first = spelt.empty();
      if (!is_first) spelt += negative ? " - " : " + ";
      spelt += (is_first && negative ? "-" : "") + spell_magnitude(term, is_first && negative);
    }
  }
  return spelt.empty() ? "0" : spelt;
}

}  // namespace ingot
