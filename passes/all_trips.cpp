#include "passes/all_trips.h"

#include <algorithm>

#include "ir/build.h"
#include "ir/index_map.h"
#include "passes/fuse/capacity.h"

namespace ingot {

std::optional<Track> track_of(Value window, const Region& loop) {
  const Value part = window.op() == Op::Update ? window[1] : window;
  const std::optional<Motion> motion = motion_of(window, loop.counter);
  if (!motion || !motion->pace.constant() || !keeps_its_shape(part, loop) || part.shape()[motion->axis] != 1)
    return std::nullopt;
  const auto& [axis, first, pace] = *motion;
  const Attributes& given = window.attributes();
  return Track{axis, with_size(given.starts, axis, first), with_size(given.steps, axis, pace),
               with_size(part.shape(), axis, *loop.trips)};
}

Value as_rows(Value stack) { return reshape(stack, {stack.shape()[0] * stack.shape()[1], stack.shape()[2]}); }

AllTrips::AllTrips(const Region& loop, std::vector<Value> operands, std::map<Value, Value> stacks)
    : loop_(loop), operands_(std::move(operands)), varying_(std::move(stacks)) {
  Graph& graph = operands_[0].graph();
  const Location here = graph.here();
  const std::set<Value> steady = steady_nodes(loop);
  for (const Value node : live_nodes(loop.body.function)) {
    graph.move_to(node->location);
    if (steady.contains(node)) {
      std::vector<Value> images = node->operands;
      for (Value& image : images) image = steady_.at(image);
      steady_[node] =
          node.op() == Op::Parameter ? operands_[node.attributes().parameter] : rebuild(graph, node, std::move(images));
    } else if (!varying_.contains(node)) {
      varying_[node] = lifted(node);
    }
  }
  graph.move_to(here);
}

Value AllTrips::operator()(Value node) const { return varying_.contains(node) ? varying_.at(node) : Value(); }

// A product with a vector reads the other operand once either way, and with few terms it is part of a map.
Value AllTrips::varying_factor(Value node) const {
  constexpr int64_t few_terms = 4;
  if (node.op() != Op::Matmul || node.rank() != 2 || !is_inexact(node.dtype()) ||
      is_steady(node[0]) == is_steady(node[1]) || node[1].shape()[0].bounds().high <= few_terms)
    return {};
  const int side = is_steady(node[0]) ? 1 : 0;
  const Shape& shape = node[1 - side].shape();
  const bool is_small = std::max(shape[0].bounds().high, shape[1].bounds().high) <= capacity::largest_order;
  return is_small || std::ranges::count(shape, 1) > 0 ? Value() : node[side];
}

Shape AllTrips::stacked(const Shape& shape) const { return with_axis(shape, 0, *loop_.trips); }

// The node in all trips, broadcast to this shape in each.
Value AllTrips::repeated(Value node, const Shape& shape) const {
  if (is_steady(node)) return broadcast(steady_.at(node), stacked(shape));
  Shape aligned = node.shape();
  aligned.insert(aligned.begin(), shape.size() - aligned.size(), 1);
  return broadcast(reshape(varying_.at(node), stacked(aligned)), stacked(shape));
}

Value AllTrips::lifted(Value node) const {
  const auto is_known = [&](Value operand) { return is_steady(operand) || (*this)(operand); };
  if (node->operands.empty() || !std::ranges::all_of(node->operands, is_known)) return {};
  if (node.op() == Op::Slice) return lifted_slice(node);
  if (depends_on(node, loop_.counter)) return {};
  if (kind(node.op()) == OpKind::Elementwise) return lifted_map(node);
  if (node.op() == Op::Matmul) return lifted_product(node);
  const Value all = (*this)(node[0]);
  if (!all) return {};
  if (node.op() == Op::Reshape) return reshape(all, stacked(node.shape()));
  if (node.op() == Op::Broadcast) return repeated(node[0], node.shape());
  if (node.op() != Op::Transpose) return {};
  std::vector<int> axes{0};
  for (const int axis : node.attributes().axes) axes.push_back(axis + 1);
  return transpose(all, std::move(axes));
}

Value AllTrips::lifted_map(Value node) const {
  Type type = node.type();
  type.shape = stacked(node.shape());
  std::vector<Value> operands = node->operands;
  for (Value& operand : operands)
    operand = is_steady(operand) && operand.rank() == 0 ? steady_.at(operand) : repeated(operand, node.shape());
  return operands_[0].graph().add({node.op(), std::move(operands), std::move(type), node.attributes()});
}

Value AllTrips::lifted_slice(Value node) const {
  const Attributes& window = node.attributes();
  if (!is_steady(node[0])) {
    if (depends_on(node, loop_.counter)) return {};
    return slice((*this)(node[0]), with_axis(window.starts, 0, 0), with_axis(window.steps, 0, 1),
                 stacked(node.shape()));
  }
  const std::optional<Track> track = track_of(node, loop_);
  if (!track) return {};
  const Value all = slice(steady_.at(node[0]), track->starts, track->steps, track->shape);
  return reshape(move_axis(all, track->axis, 0), stacked(node.shape()));
}

Value AllTrips::lifted_product(Value node) const {
  const Value factor = varying_factor(node);
  if (!factor) return {};
  if (factor == node[0]) return reshape(matmul(as_rows((*this)(factor)), steady_.at(node[1])), stacked(node.shape()));
  // A batch of products could copy the steady matrix for each.
  const Value rows = matmul(as_rows(swap_last_axes((*this)(factor))), swap_last_axes(steady_.at(node[0])));
  return swap_last_axes(reshape(rows, stacked({node.shape()[1], node.shape()[0]})));
}

}  // namespace ingot
