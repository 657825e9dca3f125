#include "passes/trip_blocks.h"

#include "ir/build.h"

namespace ingot {
namespace {

Function counted_from(const Region& loop, const Size& first) {
  const auto shift = [&](std::span<Size> sizes) {
    for (Size& size : sizes) size = substitute(size, Index{loop.counter}, Index{first + loop.counter});
  };
  return rewrite(loop.body.function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    Node node{old.op(), std::move(operands), old.type(), old.attributes(), old.place()};
    Attributes& attributes = node.attributes;
    for (Index* sizes : {&node.type.shape, &attributes.starts, &attributes.steps, &attributes.sizes}) shift(*sizes);
    for (Type& part : attributes.parts) shift(part.shape);
    shift({&attributes.size, 1});
    return graph.add(std::move(node));
  });
}

}  // namespace

Size abbreviated(const Size& size, const std::string& name, Graph& graph, std::vector<DerivedSize>& derived) {
  if (size.constant()) return size;
  derived.push_back({Size::variable(name, size.bounds()), size_value(graph, size, Origin::Data)});
  return derived.back().variable;
}

TripBlocks::TripBlocks(const Region& loop, const Size& most_trips) : inner(loop), outer_(loop) {
  const Function& model = loop.body.function;
  const std::string& name = loop.counter.atom()->name;
  outer_.counter = Size::variable(name + "_block");
  outer_.trips = ceil_divide(*loop.trips, most_trips);
  outer_.body.function = empty_like(model);
  for (const Parameter& parameter : model.parameters)
    operands.push_back(add_parameter(outer_.body.function, parameter.name, parameter.type, parameter.is_scalar()));
  for (const Output& output : model.outputs) carries_.push_back(operands[*output.parameter]);

  const Size first = outer_.counter * most_trips;
  Function& body = outer_.body.function;
  inner.trips =
      abbreviated(max(min(*loop.trips - first, most_trips), 1), name + "_count", *body.graph, body.derived_sizes);
  inner.body.function = counted_from(loop, first);
}

Region TripBlocks::finish(std::span<const Value> lasts) && {
  for (size_t i = 0; i < lasts.size(); ++i) carry(outer_.body.function, carries_[i], lasts[i]);
  return std::move(outer_);
}

}  // namespace ingot
