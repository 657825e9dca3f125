#include "compiler/syntax/targets.h"

#include <utility>

namespace ingot::syntax {
namespace {

template <class... Nodes>
bool is_any(const Expression& expression) {
  return (std::holds_alternative<Nodes>(expression.node) || ...);
}

const Expressions* unpacked_items(const Expression& target) {
  if (const auto* tuple = std::get_if<Tuple>(&target.node)) return &tuple->items;
  if (const auto* list = std::get_if<List>(&target.node)) return &list->items;
  return nullptr;
}

const char* describe(const Expression& target) {
  if (is_any<Call>(target)) return "a function call";
  if (is_any<Comparison>(target)) return "a comparison";
  if (is_any<Starred>(target)) return "a starred target outside a tuple or list";
  if (is_any<NoneLiteral, EllipsisLiteral, BoolLiteral, NumberLiteral, StringLiteral, FormattedString>(target))
    return "a literal";
  return "an expression";
}

}  // namespace

std::vector<std::string> check_single_target(const Expression& target) {
  if (const auto* name = std::get_if<Name>(&target.node)) return {name->id};
  if (is_any<Attribute, Subscript>(target)) return {};
  if (unpacked_items(target))
    throw Error(target.location, "an augmented or annotated assignment takes one target, not a tuple or list");
  throw Error(target.location, "can't assign to {}", describe(target));
}

std::vector<std::string> check_target(const Expression& target) {
  const Expressions* items = unpacked_items(target);
  if (!items) return check_single_target(target);
  std::vector<std::string> names;
  bool seen_star = false;
  for (const ExpressionPtr& item : *items) {
    const auto* starred = std::get_if<Starred>(&item->node);
    if (starred && std::exchange(seen_star, true)) throw Error(item->location, "only one target can be starred");
    for (std::string& name : check_target(starred ? *starred->value : *item)) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace ingot::syntax
