#include "compiler/syntax/tree.h"

#include <array>

namespace ingot::syntax {

std::string_view to_string(Operator op) {
  // In the order of Operator.
  static constexpr auto spellings = std::to_array<std::string_view>(
      {"+", "-",   "*",   "/",  "//", "%",  "**", "@",  "<<", ">>", "&",  "|",      "^",  "-",     "+",
       "~", "not", "and", "or", "<",  "<=", ">",  ">=", "==", "!=", "is", "is not", "in", "not in"});
  static_assert(spellings.size() == static_cast<size_t>(Operator::NotIn) + 1);
  return spellings[static_cast<size_t>(op)];
}

}  // namespace ingot::syntax
