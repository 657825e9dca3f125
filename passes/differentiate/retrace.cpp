#include "passes/differentiate/retrace.h"

#include <utility>

#include "ir/build.h"

namespace ingot::derivatives {
namespace {

// The outputs whose cotangents are not zero in all trips. A local variable of the body is carried too, but not read.
std::vector<bool> active_outputs(const Function& body, const Values& cotangents) {
  std::vector<bool> is_active;
  for (const Value cotangent : cotangents) is_active.push_back(bool{cotangent});
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    Function needed{.graph = body.graph};
    for (size_t i = 0; i < is_active.size(); ++i)
      if (is_active[i]) needed.outputs.push_back(body.outputs[i]);
    for (const Value node : live_nodes(needed)) {
      if (node.op() != Op::Parameter) continue;
      const std::optional<size_t> output = output_for(body, node.attributes().parameter);
      if (output && !is_active[*output]) is_active[*output] = has_grown = true;
    }
  }
  return is_active;
}

}  // namespace

Region stacking_loop(const Region& loop, const Values& parts) {
  RegionCopy copy(loop, parts);
  const Function& model = loop.body.function;
  for (const Output& output : model.outputs)
    add_stack(copy.region, model.parameters[*output.parameter].name + "_history", copy.parameters[*output.parameter]);
  for (const Value part : std::span(copy.outputs).last(parts.size())) add_stack(copy.region, "part_history", part);
  return std::move(copy.region);
}

Retrace::Retrace(const Region& forward, const Values& operands, const Values& parts, const Values& invariants)
    : region(forward), model_(forward.body.function) {
  region.counts_down = !forward.counts_down;
  region.carries_cotangents = true;
  body() = empty_like(model_);
  for (const Parameter& parameter : model_.parameters) {
    const Value own = add_parameter(body(), parameter.name, operands[arguments_.size()].type(), parameter.is_scalar());
    arguments_.push_back(parameter.access == Access::InOut && !forward.is_branch ? this_trips(forward, own) : own);
  }
  Values watched = parts;
  watched.insert(watched.end(), invariants.begin(), invariants.end());
  outputs = inline_body(body(), model_, arguments_, watched);
  body().assertions.clear();
  for (const Value part : std::span(outputs).subspan(model_.outputs.size(), parts.size()))
    stacks_[part] = add_parameter(body(), "part_history", operands[body().parameters.size()].type());
  invariants_.assign(outputs.end() - std::ssize(invariants), outputs.end());
  outputs.resize(model_.outputs.size());
}

std::vector<Flow> Retrace::add_flows(const std::vector<Sum*>& wanted, const Values& cotangents) {
  const std::vector<bool> is_active = active_outputs(model_, cotangents);
  std::vector<Flow> flows;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const std::optional<size_t> output = output_for(model_, static_cast<int>(i));
    const Value variable = arguments_[i];
    if (is_inexact(variable.dtype()) && (output ? is_active[*output] : wanted[i] != nullptr))
      flows.push_back({i, output, variable, add_parameter(body(), "d_" + model_.parameters[i].name, variable.type())});
  }
  for (const Value invariant : invariants_)
    flows.push_back({.variable = invariant, .sum = add_parameter(body(), "d_invariant", invariant.type())});
  return flows;
}

void Retrace::take_parts_from_stacks() {
  body() = rewrite(body(), [&](Graph& graph, Value old, Values operands) {
    const auto stack = stacks_.find(old);
    return stack != stacks_.end() ? this_trips(region, rebuild(graph, stack->second, {}))
                                  : rebuild(graph, old, std::move(operands));
  });
}

}  // namespace ingot::derivatives
