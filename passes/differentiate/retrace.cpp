#include "passes/differentiate/retrace.h"

#include <utility>

#include "ir/build.h"
#include "ir/index_map.h"

namespace ingot::derivatives {
namespace {

Shape stacked(Shape shape, const Size& trips) {
  shape.insert(shape.begin(), trips);
  return shape;
}

Index at_trip(const Region& loop, Value stack) { return with_size(Index(stack.rank(), 0), 0, loop.counter); }

Value this_trips(const Region& loop, Value stack) {
  return reshape(stretch(stack, 0, loop.counter, 1), {stack.shape().begin() + 1, stack.shape().end()});
}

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

Region stacking_loop(const Region& loop) {
  const Values parts = parts_read(loop);
  RegionCopy copy(loop, parts);
  Function& body = copy.region.body.function;
  const auto keep = [&](const std::string& name, Value now) {
    const Value stack = add_parameter(body, name + "_history", {now.dtype(), stacked(now.shape(), *loop.trips)});
    carry(body, stack,
          update(stack, reshape(now, stacked(now.shape(), 1)), at_trip(loop, stack), Index(stack.rank(), 1)));
  };
  for (const Output& output : loop.body.function.outputs)
    keep(body.parameters[*output.parameter].name, copy.parameters[*output.parameter]);
  for (const Value part : std::span(copy.outputs).last(parts.size())) keep("part", part);
  return std::move(copy.region);
}

Retrace::Retrace(const Region& forward, const Values& operands, const Values& invariants)
    : region(forward), model_(forward.body.function) {
  region.counts_down = !forward.counts_down;
  body() = empty_like(model_);
  for (const Parameter& parameter : model_.parameters) {
    const Value own = add_parameter(body(), parameter.name, operands[arguments_.size()].type(), parameter.is_scalar());
    arguments_.push_back(parameter.access == Access::InOut && !forward.is_branch ? this_trips(forward, own) : own);
  }
  Values watched = parts_read(forward);
  const size_t part_count = watched.size();
  watched.insert(watched.end(), invariants.begin(), invariants.end());
  outputs = inline_body(body(), model_, arguments_, watched);
  body().assertions.clear();
  for (const Value part : std::span(outputs).subspan(model_.outputs.size(), part_count))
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
