// Syntax trees as S-expressions, so that a parser test is text in, text out.
#pragma once

#include <string>

#include "compiler/syntax/tree.h"

namespace ingot::syntax {

// A part that is left out is `_`, and a block is in braces.
std::string outline(const ExpressionPtr& expression);
std::string outline(const Block& block);

inline std::shared_ptr<const Source> source_of(std::string text) {
  return std::make_shared<const Source>("test.ingot", std::move(text));
}

}  // namespace ingot::syntax
