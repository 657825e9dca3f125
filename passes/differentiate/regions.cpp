// Derivatives of loops and branches.
#include <utility>

#include "passes/differentiate/differentiator.h"
#include "passes/differentiate/invariants.h"
#include "passes/differentiate/retrace.h"
#include "passes/differentiate/rules.h"

namespace ingot::derivatives {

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
  RegionCopy copy(region_of(node));
  Function& body = copy.region.body.function;
  Values operands = node->operands;
  Values seeds(operands.size());
  for (size_t i = 0; i < seeds.size(); ++i) {
    const Parameter& parameter = model.parameters[i];
    if (!is_inexact(parameter.type.dtype) || (!tangents[i] && parameter.access != Access::InOut)) continue;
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

// The stacks take the carries' places, and those of the parts follow.
Values Differentiator::operands_with_history(Value node, const Region& loop, const Values& parts) {
  std::shared_ptr<const Region>& stacking = stacking_[&region_of(node)];
  if (!stacking) stacking = std::make_shared<const Region>(stacking_loop(loop, parts));
  Values operands = node->operands;
  const Value history = with_history(node.graph(), stacking, operands);
  auto number = static_cast<int>(loop.body.function.outputs.size());
  for (const Output& output : loop.body.function.outputs) operands[*output.parameter] = part(history, ++number);
  while (number < std::ssize(history.attributes().parts)) operands.push_back(part(history, ++number));
  return operands;
}

void Differentiator::pull_through_trip(Retrace& trip, std::vector<Flow>& flows) {
  Values variables;
  Values earlier;
  Values seeds(trip.outputs.size());
  for (const Flow& flow : flows) {
    variables.push_back(flow.variable);
    earlier.push_back(flow.output ? Value() : flow.sum);
    if (flow.output) seeds[*flow.output] = flow.sum;
  }
  if (trip.region.counter != 0) counters_.push_back(trip.region.counter);
  const Values nexts = pull_back(variables, trip.outputs, seeds, earlier);
  for (size_t i = 0; i < nexts.size(); ++i) flows[i].next = nexts[i] ? nexts[i] : zeros_like(flows[i].sum);
}

void Differentiator::pull_through_invariants(const Region& loop, Values operands, const Values& invariants,
                                             const Values& cotangents, const std::vector<Sum*>& wanted) {
  Values variables;
  Values earlier;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (wanted[i] == nullptr) continue;
    variables.push_back(operands[i] = variable(operands[i]));
    earlier.push_back(std::exchange(*wanted[i], Sum()).total());
  }
  const Values totals = pull_back(variables, outside_loop(loop, invariants, operands), cotangents, earlier);
  auto total = totals.begin();
  for (Sum* sum : wanted)
    if (sum != nullptr) sum->add(*total++, counters_);
}

void Differentiator::pull_through_region(Value node, const Values& cotangents, const std::vector<Sum*>& wanted) {
  if (region_of(node).flag && !region_of(node).is_branch)
    throw Error(node->location, "a gradient cannot pass through a while loop or a break")
        .hint("use jvp, or a for loop whose trips are known at the call");
  const Region forward = with_scalars_spread(region_of(node));
  const Values invariants = summed_invariants(forward);
  const Values parts = parts_read(forward);
  Values operands = forward.is_branch ? node->operands : operands_with_history(node, forward, parts);
  Retrace trip(forward, operands, parts, invariants);
  std::vector<Flow> flows = trip.add_flows(wanted, cotangents);
  Differentiator inner(counters_);
  inner.pull_through_trip(trip, flows);

  for (Flow& flow : flows) {
    Value start = flow.output ? cotangents[*flow.output] : Value();
    // Shares that touch only a part go straight into what has been added up so far.
    if (flow.parameter && !flow.output && flow.is_fed() && Sum::is_made_in_place(flow.next))
      start = std::exchange(*wanted[*flow.parameter], Sum()).total();
    if (!flow.output && !start) flow.next = stored_once(flow.next, flow.sum, forward);
    if (flow.output && is_written_in_parts(forward.body.function.outputs[*flow.output], forward))
      flow.band = clear_afterwards(flow.next, flow.sum, trip.region);
    carry(trip.body(), flow.sum, flow.next);
    operands.push_back(start ? start : zeros(node.graph(), flow.sum.type()));
  }
  trip.take_parts_from_stacks();
  trip.body() = inner.share_forward_passes(trip.body());

  const Value pulled = add_region(node.graph(), std::move(trip.region), std::move(operands));
  Values of_invariants;
  for (int number = 0; const Flow& flow : flows) {
    ++number;
    const Value last = flow.is_fed() ? part(pulled, number) : Value();
    if (!flow.parameter)
      of_invariants.push_back(last);
    else if (Sum* sum = wanted[*flow.parameter])
      sum->add(flow.band ? flow.band->cleared_in(last) : last, counters_);
  }
  if (!invariants.empty()) pull_through_invariants(forward, node->operands, invariants, of_invariants, wanted);
}

}  // namespace ingot::derivatives
