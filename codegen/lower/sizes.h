// The size algebra in Scalar IR.
#pragma once

#include <map>

#include "codegen/lower/number.h"

namespace ingot::codegen {

// The size as a sum of products of atoms, each with its factor. A factor is a number, unless it also gathers the atoms
// that depend on no index.
std::map<Size, Size> factors_of(const Size& size, bool gathers_invariants = true);

struct SizeLowering {
  Builder& builder;
  DType dtype;
  // The value of a variable or an index.
  std::function<Expr(const Atom&)> leaf;
  // If given, this supplies each largest part that depends on no index, so that a kernel leaves those to the host.
  std::function<Expr(const Size&)> invariant;
  // If given, this divides by such a part.
  std::function<Expr(Expr, const Size&)> quotient;

  Expr operator()(const Size& size) const;
  // In 64 bits, from atoms and single sizes that fit `dtype`. `wide` supplies the other parts that depend on no index.
  Expr widened(const Size& size, const std::function<Expr(const Size&)>& wide) const;
  Expr is_nonnegative(const Size& size) const;
  Expr is_zero(const Size& size) const;

 private:
  Expr atom(const Atom& atom) const;
  // The negative terms of `size`, negated, against the positive ones.
  Expr compare_terms(scalar::Code code, const Size& size) const;
};

// Unsigned division is the cheaper kind.
Expr divide_nonnegative(scalar::Code code, Expr a, Expr b);

}  // namespace ingot::codegen
