// The values of sizes, worked out in plain integers and without the algebra's help.
#pragma once

#include <algorithm>
#include <map>

#include "ir/size.h"

namespace ingot::testing {

using Bindings = std::map<std::string, int64_t>;

inline int64_t python_remainder(int64_t a, int64_t b) { return b == 0 ? 0 : (a % b + b) % b; }
inline int64_t python_quotient(int64_t a, int64_t b) { return b == 0 ? 0 : (a - python_remainder(a, b)) / b; }

inline int64_t evaluate(const Size& size, const Bindings& bindings);

inline int64_t evaluate(const Atom& atom, const Bindings& bindings) {
  if (atom.kind == Atom::Kind::Variable || atom.kind == Atom::Kind::Index) return bindings.at(atom.name);
  std::vector<int64_t> operands;
  for (const Size& operand : atom.operands) operands.push_back(evaluate(operand, bindings));
  if (atom.kind == Atom::Kind::Quotient) return python_quotient(operands[0], operands[1]);
  if (atom.kind == Atom::Kind::Remainder) return python_remainder(operands[0], operands[1]);
  return atom.kind == Atom::Kind::Min ? std::ranges::min(operands) : std::ranges::max(operands);
}

inline int64_t evaluate(const Size& size, const Bindings& bindings) {
  int64_t sum = 0;
  for (const Term& term : size.terms()) {
    int64_t product = term.coefficient;
    for (const AtomPtr& factor : term.factors) product *= evaluate(*factor, bindings);
    sum += product;
  }
  return sum;
}

}  // namespace ingot::testing
