#include "ir/region.h"

#include <algorithm>

#include "ir/build.h"

namespace ingot {

Value add_region(Graph& graph, Region region, std::vector<Value> operands) {
  Attributes attributes;
  for (const Output& output : region.body.function.outputs)
    attributes.parts.push_back(operands.at(*output.parameter).type());
  attributes.region = std::make_shared<const Region>(std::move(region));
  return graph.add({Op::Region, std::move(operands), {DType::Bool}, std::move(attributes)});
}

Value add_parameter(Function& body, const std::string& name, const Type& type, bool is_scalar) {
  const Place place = is_scalar ? Place::Immediate : Place::Device;
  body.parameters.push_back({name.empty() ? "t" : name, body.location, type, place});
  return body.graph->add({Op::Parameter, {}, type, {.parameter = static_cast<int>(body.parameters.size()) - 1}, place});
}

void carry(Function& body, Value parameter, Value next) {
  body.parameters[parameter.attributes().parameter].access = Access::InOut;
  body.outputs.push_back({next, Place::Device, parameter.attributes().parameter});
}

bool makes_all_trips(const Step& step) {
  const auto* kernel = std::get_if<KernelStep>(&step.work);
  return kernel != nullptr && kernel->program.trip.varies();
}

bool copies_from_twin(const Step& step, const Schedule& body) {
  return body.is_final_copy(step) && body.buffers[step.reads()[0]].twin == step.writes()[0];
}

bool differs_by_trip(const Region& region) {
  const Function& body = region.body.function;
  return region.counter != 0 && (region.flag || !body.checks.empty() || !body.effects.empty());
}

bool has_regions(const Function& function) {
  return std::ranges::count(live_nodes(function), Op::Region, &Value::op) > 0;
}

bool has_effects(const Function& body) {
  return !body.checks.empty() || !body.assertions.empty() || !body.effects.empty();
}

Function empty_like(const Function& body) {
  Function empty{
      .name = body.name, .location = body.location, .graph = std::make_shared<Graph>(body.graph->default_float())};
  empty.graph->move_to(body.location);
  return empty;
}

std::vector<Value> inline_body(Function& into, const Function& body, std::span<const Value> arguments) {
  Graph& graph = *into.graph;
  const Location here = graph.here();
  NodeMap<Value> image(*body.graph);
  for (const Value node : live_nodes(body)) {
    std::vector<Value> operands = node->operands;
    for (Value& operand : operands) operand = image[operand];
    graph.move_to(node->location);
    image[node] = node.op() == Op::Parameter ? arguments[node.attributes().parameter] : rebuild(graph, node, operands);
    graph.suggest_name(image[node], node->name);
  }
  graph.move_to(here);
  for (const Check& check : body.checks) into.checks.push_back({image[check.condition], check.message, check.location});
  for (const auto& [holds, kind, message, location] : body.assertions)
    into.assertions.push_back({image[holds], kind, message, location});
  for (const Value effect : body.effects) into.effects.push_back(image[effect]);
  for (const auto& [variable, value] : body.derived_sizes) into.derived_sizes.push_back({variable, image[value]});
  std::vector<Value> outputs;
  outputs.reserve(body.outputs.size());
  for (const Output& output : body.outputs) outputs.push_back(image[output.value]);
  return outputs;
}

namespace {

bool any_depends_on(const std::vector<Size>& sizes, const Size& variable) {
  return std::ranges::any_of(sizes, [&](const Size& size) { return depends_on(size, variable); });
}

}  // namespace

bool depends_on(Value node, const Size& variable) {
  const auto any = [&](const std::vector<Size>& sizes) { return any_depends_on(sizes, variable); };
  if (node.op() == Op::Region &&
      (any({region_of(node).trips.value_or(0)}) || depends_on(region_of(node).body.function, variable)))
    return true;
  const Attributes& attributes = node.attributes();
  return any(node.shape()) || any({attributes.size}) || any(attributes.starts) || any(attributes.steps) ||
         any(attributes.sizes);
}

bool depends_on(const Function& function, const Size& variable) {
  const auto in_message = [&](const Check& check) { return any_depends_on(check.message.sizes, variable); };
  return std::ranges::any_of(live_nodes(function), [&](Value node) { return depends_on(node, variable); }) ||
         std::ranges::any_of(function.checks, in_message);
}

}  // namespace ingot
