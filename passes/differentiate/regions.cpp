// Derivatives of loops and branches. Going backwards, a loop takes each trip's carries from a stack and computes that
// trip again.
#include <algorithm>

#include "ir/region.h"
#include "passes/differentiate/differentiator.h"
#include "passes/differentiate/rules.h"

namespace ingot::derivatives {
namespace {

bool is_carried(const Parameter& parameter) { return parameter.access == Access::InOut; }

Type stacked(Type type, const Size& trips) {
  type.shape.insert(type.shape.begin(), trips);
  return type;
}

Index at_trip(const Region& loop, Value stack) {
  Index starts(stack.rank(), 0);
  starts[0] = loop.counter;
  return starts;
}

// A region that does the same, so far, and the nodes of its body.
struct Copy {
  explicit Copy(const Region& original) : region(original) {
    const Function& model = original.body.function;
    Function& body = region.body.function = empty_like(model);
    for (const Parameter& parameter : model.parameters)
      parameters.push_back(add_parameter(body, parameter.name, parameter.type, parameter.is_scalar()));
    outputs = inline_body(body, model, parameters);
    for (size_t i = 0; i < outputs.size(); ++i) carry(body, parameters[*model.outputs[i].parameter], outputs[i]);
  }

  Region region;
  Values parameters, outputs;
};

// It has a further carry for each of the loop's own.
std::shared_ptr<const Region> stacking_loop(const Region& loop) {
  Copy copy(loop);
  Function& body = copy.region.body.function;
  for (const Output& output : loop.body.function.outputs) {
    const Value now = copy.parameters[*output.parameter];
    const Value stack =
        add_parameter(body, body.parameters[*output.parameter].name + "_history", stacked(now.type(), *loop.trips));
    carry(body, stack,
          update(stack, reshape(now, stacked(now.type(), 1).shape), at_trip(loop, stack), Index(stack.rank(), 1)));
  }
  return std::make_shared<const Region>(std::move(copy.region));
}

}  // namespace

Value Differentiator::with_history(Graph& graph, const std::shared_ptr<const Region>& stacking, Values operands) {
  const Function& body = stacking->body.function;
  Attributes attributes{.region = stacking};
  for (const Parameter& stack : std::span(body.parameters).subspan(operands.size()))
    operands.push_back(zeros(graph, stack.type));
  for (const Output& output : body.outputs) attributes.parts.push_back(output.value.type());
  return graph.add({Op::Region, std::move(operands), {DType::Bool}, std::move(attributes)});
}

Values Differentiator::push_through_region(Value node, const Values& tangents) {
  const Function& model = region_of(node).body.function;
  Copy copy(region_of(node));
  Function& body = copy.region.body.function;
  Values operands = node->operands;
  Values seeds(operands.size());
  for (size_t i = 0; i < seeds.size(); ++i) {
    const Parameter& parameter = model.parameters[i];
    if (!is_inexact(parameter.type.dtype) || (!tangents[i] && !is_carried(parameter))) continue;
    seeds[i] = add_parameter(body, "d_" + parameter.name, parameter.type);
    operands.push_back(tangents[i] ? tangents[i] : zeros_like(node[i]));
  }
  const Values next = push_forward(copy.parameters, copy.outputs, seeds);
  std::vector<int> parts(next.size());
  for (size_t i = 0; i < next.size(); ++i) {
    const Value seed = seeds[*model.outputs[i].parameter];
    if (!seed) continue;
    carry(body, seed, next[i] ? next[i] : zeros_like(seed));
    parts[i] = static_cast<int>(body.outputs.size());
  }
  // The region itself reports its failures.
  body.assertions.clear();
  const Value pushed = add_region(node.graph(), std::move(copy.region), std::move(operands));
  Values results;
  for (const int number : parts) results.push_back(number == 0 ? Value() : part(pushed, number));
  return results;
}

Values Differentiator::pull_through_region(Value node, const Values& wanted, const Values& cotangents) {
  const Region& forward = region_of(node);
  const Function& model = forward.body.function;
  if (forward.flag && !forward.is_branch)
    throw Error(node->location, "a gradient cannot pass through a while loop or a break")
        .hint("use jvp, or a for loop whose trips are known at the call");

  Region backward = forward;
  backward.counts_down = !forward.counts_down;
  Function& body = backward.body.function = empty_like(model);
  Values operands = node->operands;
  if (!forward.is_branch) {
    std::shared_ptr<const Region>& stacking = stacking_[&forward];
    if (!stacking) stacking = stacking_loop(forward);
    const Value history = with_history(node.graph(), stacking, operands);
    for (size_t i = 0; i < model.outputs.size(); ++i)
      operands[*model.outputs[i].parameter] = part(history, static_cast<int>(model.outputs.size() + i) + 1);
  }
  Values arguments;
  for (const Parameter& parameter : model.parameters) {
    Value argument = add_parameter(body, parameter.name, operands[arguments.size()].type(), parameter.is_scalar());
    if (is_carried(parameter) && !forward.is_branch)
      argument = reshape(
          slice(argument, at_trip(forward, argument), Index(argument.rank(), 1), stacked(parameter.type, 1).shape),
          parameter.type.shape);
    arguments.push_back(argument);
  }
  const Values outputs = inline_body(body, model, arguments);
  body.assertions.clear();

  // A carry's cotangent passes from trip to trip. Any other parameter's adds up.
  Values arriving(arguments.size());
  for (size_t i = 0; i < outputs.size(); ++i) arriving[*model.outputs[i].parameter] = cotangents[i];
  Values sums(arguments.size());
  Values variables;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = model.parameters[i];
    if (!is_inexact(parameter.type.dtype) || (!wanted[i] && !is_carried(parameter))) continue;
    sums[i] = add_parameter(body, "d_" + parameter.name, parameter.type);
    operands.push_back(arriving[i] ? arriving[i] : zeros_like(node[i]));
    variables.push_back(arguments[i]);
  }
  Values seeds;
  for (const Output& output : model.outputs) seeds.push_back(sums[*output.parameter]);
  Differentiator inner;
  const Values shares = inner.pull_back(variables, outputs, seeds);
  for (size_t i = 0; i < sums.size(); ++i) {
    if (!sums[i]) continue;
    const Value next = plus(shares[body.outputs.size()], is_carried(model.parameters[i]) ? Value() : sums[i]);
    carry(body, sums[i], next ? next : zeros_like(sums[i]));
  }
  body = inner.share_forward_passes(body);

  const Value pulled = add_region(node.graph(), std::move(backward), std::move(operands));
  int number = 0;
  for (Value& sum : sums) sum = sum ? part(pulled, ++number) : sum;
  return sums;
}

}  // namespace ingot::derivatives
