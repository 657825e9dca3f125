#include "codegen/lower/sizes.h"

#include <algorithm>

#include "codegen/lower/arithmetic.h"

namespace ingot::codegen {

Expr divide_nonnegative(scalar::Code code, Expr a, Expr b) {
  if (b.constant() == 1) return code == scalar::Code::Divide ? a : a * 0;
  const DType bits = *find_dtype(Category::Unsigned, byte_size(a.dtype()));
  return convert(binary(code, convert(a, bits), convert(b, bits)), a.dtype());
}

std::map<Size, Size> factors_of(const Size& size, bool gathers_invariants) {
  std::map<Size, Size> factors;
  for (const Term& term : size.terms()) {
    Term atoms{1};
    Term factor{term.coefficient};
    for (const AtomPtr& atom : term.factors)
      (atom->varies || !gathers_invariants ? atoms : factor).factors.push_back(atom);
    factors[Size({atoms})] = factors[Size({atoms})] + Size({factor});
  }
  return factors;
}

Expr SizeLowering::operator()(const Size& size) const {
  if (invariant && !size.varies()) return invariant(size);
  if (const auto known = size.constant()) return builder.integer(*known, dtype);
  const std::map<Size, Size> factors = factors_of(size, invariant != nullptr);
  Expr sum = builder.integer(0, dtype);
  for (const bool is_subtracted : {false, true}) {
    for (const auto& [atoms, factor] : factors) {
      if ((factor.bounds().high < 0 && factor.bounds().low != Interval().low) != is_subtracted) continue;
      Expr product = builder.integer(1, dtype);
      for (const AtomPtr& part : atoms.terms()[0].factors) product = product * atom(*part);
      sum = is_subtracted ? sum - product * (*this)(-factor) : sum + product * (*this)(factor);
    }
  }
  return sum;
}

Expr SizeLowering::widened(const Size& size, const std::function<Expr(const Size&)>& wide) const {
  Expr sum = builder.integer(0);
  for (const auto& [atoms, factor] : factors_of(size, invariant != nullptr)) {
    // A product of two narrow numbers is one instruction.
    const bool is_narrow = atoms != 1 && degree(factor) == 1;
    Expr product = is_narrow ? convert((*this)(factor), DType::I64) : wide(factor);
    for (const AtomPtr& part : atoms.terms()[0].factors) product = product * convert(atom(*part), DType::I64);
    sum = sum + product;
  }
  return sum;
}

Expr SizeLowering::atom(const Atom& atom) const {
  if (atom.kind == Atom::Kind::Variable || atom.kind == Atom::Kind::Index) return leaf(atom);
  Expr result = (*this)(atom.operands[0]);
  if (atom.kind == Atom::Kind::Min || atom.kind == Atom::Kind::Max) {
    for (const Size& operand : std::span(atom.operands).subspan(1))
      result = atom.kind == Atom::Kind::Min ? minimum(result, (*this)(operand)) : maximum(result, (*this)(operand));
    return result;
  }
  const bool is_quotient = atom.kind == Atom::Kind::Quotient;
  const Size& divisor = atom.operands[1];
  if (!provably_nonnegative(atom.operands[0]) || !provably_nonnegative(divisor))
    return is_quotient ? floor_quotient(result, (*this)(divisor)) : floor_remainder(result, (*this)(divisor));
  // An index that wraps around once, as in a roll, needs no division.
  if (atom.varies && !divisor.constant() && provably_nonnegative(2 * divisor - 1 - atom.operands[0])) {
    const Expr wraps = result >= (*this)(divisor);
    return is_quotient ? convert(wraps, dtype) : select(wraps, result - (*this)(divisor), result);
  }
  if (quotient && !divisor.varies() && !divisor.constant()) {
    const Expr whole = quotient(result, divisor);
    return is_quotient ? whole : result - whole * (*this)(max(divisor, 1));
  }
  return divide_nonnegative(is_quotient ? scalar::Code::Divide : scalar::Code::Remainder, result,
                            (*this)(max(divisor, 1)));
}

Expr SizeLowering::is_nonnegative(const Size& size) const {
  if (provably_nonnegative(size)) return builder.truth(true);
  if (size.atom() != nullptr && size.atom()->kind == Atom::Kind::Min) {
    Expr all = builder.truth(true);
    for (const Size& operand : size.atom()->operands) all = all & is_nonnegative(operand);
    return all;
  }
  return compare_terms(scalar::Code::LessEqual, size);
}

Expr SizeLowering::is_zero(const Size& size) const { return compare_terms(scalar::Code::Equal, -size); }

Expr SizeLowering::compare_terms(scalar::Code code, const Size& size) const {
  std::vector<Term> gains;
  std::ranges::copy_if(size.terms(), std::back_inserter(gains), [](const Term& term) { return term.coefficient > 0; });
  const Size gain(std::move(gains));
  const Expr loss = (*this)(gain - size);
  return binary(code, loss, (*this)(gain));
}

}  // namespace ingot::codegen
