#include "ir/region.h"

#include <algorithm>
#include <ranges>

#include "ir/build.h"
#include "ir/index_map.h"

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

void add_stack(Region& loop, const std::string& name, Value now) {
  Function& body = loop.body.function;
  const Value stack = add_parameter(body, name, {now.dtype(), with_axis(now.shape(), 0, *loop.trips)});
  const Index starts = with_axis(Index(now.rank(), 0), 0, loop.counter);
  carry(body, stack, update(stack, reshape(now, with_axis(now.shape(), 0, 1)), starts, Index(stack.rank(), 1)));
}

Value this_trips(const Region& loop, Value stack) {
  return reshape(stretch(stack, 0, loop.counter, 1), {stack.shape().begin() + 1, stack.shape().end()});
}

std::optional<size_t> output_for(const Function& body, int parameter) {
  const auto output = std::ranges::find(body.outputs, parameter, &Output::parameter);
  return output != body.outputs.end() ? std::optional(output - body.outputs.begin()) : std::nullopt;
}

bool makes_all_trips(const Step& step) {
  const auto* kernel = std::get_if<KernelStep>(&step.work);
  return kernel != nullptr && kernel->program.trip.varies();
}

bool copies_from_twin(const Step& step, const Schedule& body) {
  return body.is_final_copy(step) && body.buffers[step.reads()[0]].twin == step.writes()[0];
}

const TileProgram* looping_kernel(const Region& region) {
  if (!region.body.schedule) return nullptr;
  const std::vector<Step>& steps = region.body.schedule->steps;
  return steps.size() == 1 && makes_all_trips(steps[0]) ? &std::get<KernelStep>(steps[0].work).program : nullptr;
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

std::vector<Value> inline_body(Function& into, const Function& body, std::span<const Value> arguments,
                               std::span<const Value> watched) {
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
  outputs.reserve(body.outputs.size() + watched.size());
  for (const Output& output : body.outputs) outputs.push_back(image[output.value]);
  for (const Value node : watched) outputs.push_back(image[node]);
  return outputs;
}

std::vector<Value> inline_nodes(Graph& into, const Function& body, std::span<const Value> arguments) {
  Function outer{.graph = {std::shared_ptr<Graph>(), &into}};
  return inline_body(outer, body, arguments);
}

RegionCopy::RegionCopy(const Region& original, std::span<const Value> watched) : region(original) {
  const Function& model = original.body.function;
  Function& body = region.body.function = empty_like(model);
  for (const Parameter& parameter : model.parameters)
    parameters.push_back(add_parameter(body, parameter.name, parameter.type, parameter.is_scalar()));
  outputs = inline_body(body, model, parameters, watched);
  for (size_t i = 0; i < model.outputs.size(); ++i) carry(body, parameters[*model.outputs[i].parameter], outputs[i]);
}

bool keeps_its_shape(Value node, const Region& loop) {
  return loop.body.function.derived_sizes.empty() &&
         std::ranges::none_of(node.shape(), [&](const Size& extent) { return depends_on(extent, loop.counter); });
}

bool is_safe_unchecked(Value node) {
  if (node.op() == Op::Reshape) return node.type().count() == node[0].type().count();
  if (node.op() == Op::Shear)
    return std::ranges::equal(source_index(node, make_index(node.shape(), "i")), node[0].shape(), provably_within);
  if (node.op() == Op::Extend) {
    const auto [before, after] = margins_of(node);
    return provably_nonnegative(min(min(before, after), node[0].shape()[node.attributes().axes[0]] - 1));
  }
  if (node.op() != Op::Slice && node.op() != Op::Update) return true;
  const Shape& window = node.op() == Op::Slice ? node.shape() : node[1].shape();
  return std::ranges::all_of(std::views::iota(0, node.rank()), [&](int axis) {
    const Size position =
        node.attributes().starts[axis] + node.attributes().steps[axis] * Size::index("i", window[axis]);
    return provably_within(position, node[0].shape()[axis]);
  });
}

std::set<Value> steady_nodes(const Region& loop) {
  const Function& body = loop.body.function;
  if (loop.counter == 0 || !body.derived_sizes.empty()) return {};
  std::set<Value> steady;
  for (const Value node : live_nodes(body)) {
    const bool is_carried = node.op() == Op::Parameter && output_for(body, node.attributes().parameter);
    if (!is_carried && kind(node.op()) <= OpKind::Reduction && !depends_on(node, loop.counter) &&
        (node.op() == Op::Reshape || is_safe_unchecked(node)) &&
        std::ranges::all_of(node.shape(), provably_nonnegative) &&
        std::ranges::all_of(node->operands, [&](Value operand) { return steady.contains(operand); }))
      steady.insert(node);
  }
  return steady;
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
