#include "passes/rules.h"

#include <unordered_map>

#include "ir/build.h"

namespace ingot {
namespace {

class Normaliser {
 public:
  explicit Normaliser(std::span<const Rule> rules) : rules_(rules) {}

  Value normalise(Value value) {
    if (const auto known = normal_.find(value.id()); known != normal_.end()) return known->second;
    // A rule's own new nodes have not been looked at yet.
    std::vector<Value> operands = value->operands;
    for (Value& operand : operands) operand = normalise(operand);
    const Value result =
        operands == value->operands ? apply_first(value) : normalise(rebuild(value.graph(), value, operands));
    return normal_[value.id()] = result;
  }

 private:
  Value apply_first(Value value) {
    for (const Rule& rule : rules_) {
      if (rule.root != decltype(rule.root)(value.op()) && rule.root != decltype(rule.root)(kind(value.op()))) continue;
      if (const Value replacement = rule.apply(value); replacement != value)
        return normalise(broadcast(replacement, value.shape()));
    }
    return value;
  }

  std::span<const Rule> rules_;
  std::unordered_map<int, Value> normal_;
};

}  // namespace

bool match(Value value, const m::Pattern& pattern) {
  if (pattern.capture != nullptr) {
    *pattern.capture = value;
    return true;
  }
  if (pattern.number)
    return splat_of(value) != nullptr && identical(*splat_of(value), convert(*pattern.number, value.dtype()));
  if (value.op() != pattern.op) return false;
  const auto matches_from = [&](size_t first) {
    for (size_t i = 0; i < pattern.operands.size(); ++i)
      if (!match(value[(first + i) % pattern.operands.size()], pattern.operands[i])) return false;
    return true;
  };
  return matches_from(0) || (info(value.op()).traits.commutative && matches_from(1));
}

Function apply_rules(const Function& function, std::span<const Rule> rules) {
  Normaliser normaliser(rules);
  return rewrite(function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    return normaliser.normalise(rebuild(graph, old, std::move(operands)));
  });
}

}  // namespace ingot
