#include "ir/function.h"

#include <algorithm>

namespace ingot {

Message Message::plain(std::string_view words) {
  Message message;
  for (const char letter : words) message.pattern.append(letter == '{' ? 2 : 1, letter);
  return message;
}

Message Message::of(const Size& size) { return size.constant() ? plain(to_string(size)) : Message{"{}", {size}}; }

Message Message::operator+(const Message& more) const {
  Message joined{pattern + more.pattern, sizes};
  joined.sizes.insert(joined.sizes.end(), more.sizes.begin(), more.sizes.end());
  return joined;
}

std::string to_string(const Message& message) {
  std::string spelt;
  auto size = message.sizes.begin();
  for (size_t i = 0; i < message.pattern.size(); ++i) {
    const bool is_escape = message.pattern[i] == '{';
    if (is_escape) ++i;
    spelt += is_escape && message.pattern[i] == '}' ? to_string(*size++) : message.pattern.substr(i, 1);
  }
  return spelt;
}

int Function::result_count() const {
  return static_cast<int>(std::ranges::count_if(outputs, [](const Output& output) { return !output.parameter; }));
}

std::string annotation(const Parameter& parameter) {
  if (parameter.is_scalar() && parameter.type.origin != Origin::Weak) return text("{}", parameter.type.dtype);
  std::string spelt = to_string(parameter.type);
  if (parameter.access != Access::Read)
    spelt = text("{}[{}]", parameter.access == Access::InOut ? "inout" : "donated", spelt);
  return parameter.place == Place::Host ? text("host[{}]", spelt) : spelt;
}

std::string signature(const Function& function) {
  const auto results = std::span(function.outputs).first(function.result_count());
  const std::string parameters = join(function.parameters, [](const Parameter& parameter) {
    const std::string spelt = text("{}: {}", parameter.name, annotation(parameter));
    return parameter.default_value ? spelt + " = " + spell(*parameter.default_value, parameter.type.dtype) : spelt;
  });
  const std::string types = join(
      results, [](const Output& result) { return annotation({.type = result.value.type(), .place = result.place}); });
  return text("{}({}) -> {}", function.name, parameters,
              results.empty()       ? "None"
              : results.size() == 1 ? types
                                    : "tuple[" + types + "]");
}

NodeMap<int> count_uses(const Function& function) {
  NodeMap<int> uses(*function.graph);
  for (const Output& output : function.outputs) ++uses[output.value];
  for (const Check& check : function.checks) ++uses[check.condition];
  for (const Assertion& assertion : function.assertions) ++uses[assertion.holds];
  for (const Value effect : function.effects) ++uses[effect];
  for (const DerivedSize& derived : function.derived_sizes) ++uses[derived.value];
  for (int id = function.graph->size() - 1; id >= 0; --id)
    if (const Value node = function.graph->at(id); uses[node] > 0)
      for (const Value operand : node->operands) ++uses[operand];
  return uses;
}

std::vector<Value> live_nodes(const Function& function) {
  const NodeMap<int> uses = count_uses(function);
  std::vector<Value> live;
  for (int id = 0; id < function.graph->size(); ++id)
    if (const Value node = function.graph->at(id); uses[node] > 0) live.push_back(node);
  return live;
}

Function rewrite(const Function& function, const Visit& visit) {
  Function rewritten = function;
  rewritten.graph = std::make_shared<Graph>(function.graph->default_float());
  Graph& graph = *rewritten.graph;
  NodeMap<Value> image(*function.graph);
  for (const Value old : live_nodes(function)) {
    std::vector<Value> operands;
    operands.reserve(old->operands.size());
    for (const Value operand : old->operands) operands.push_back(image[operand]);
    graph.move_to(old->location);
    image[old] = visit(graph, old, std::move(operands));
    graph.suggest_name(image[old], old->name);
  }
  for (Output& output : rewritten.outputs) output.value = image[output.value];
  for (Check& check : rewritten.checks) check.condition = image[check.condition];
  for (Assertion& assertion : rewritten.assertions) assertion.holds = image[assertion.holds];
  for (Value& effect : rewritten.effects) effect = image[effect];
  std::erase_if(rewritten.effects, [](Value effect) { return effect.op() != Op::Region; });
  for (DerivedSize& derived : rewritten.derived_sizes) derived.value = image[derived.value];
  return rewritten;
}

}  // namespace ingot
