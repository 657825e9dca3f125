#include "passes/fuse/tile_builder.h"

#include <algorithm>
#include <cmath>

#include "ir/build.h"
#include "ir/fold.h"
#include "ir/index_map.h"
#include "passes/fuse/anchors.h"
#include "passes/fuse/edges.h"

namespace ingot {

namespace {

using Kind = TileOp::Kind;

bool is_zero_padding(Value update) {
  const Literal* filling = splat_of(update[0]);
  const auto is_plain_zero = [](double part) { return part == 0 && !std::signbit(part); };
  return filling != nullptr && is_plain_zero(to_complex(*filling).real()) &&
         is_plain_zero(to_complex(*filling).imag()) &&
         std::ranges::count(update.attributes().steps, Size(1)) == update.rank();
}

}  // namespace

TileBuilder::TileBuilder(std::vector<TileAxis> axes, const NodeMap<bool>& is_anchor,
                         std::function<int(Value)> buffer_of)
    : program_{.axes = std::move(axes)}, is_anchor_(is_anchor), buffer_of_(std::move(buffer_of)) {}

int TileBuilder::define(Value anchor, const Index& index, const Index& reduced) {
  int op = 0;
  if (needs_row(anchor)) {
    const bool is_scan = anchor.op() == Op::Scan;
    TileOp along_row{is_scan ? Kind::Scan : Kind::Reduce,
                     anchor.dtype(),
                     {read(anchor[0], is_scan ? index : operand_index(anchor, index, reduced))}};
    if (anchor.op() == Op::ArgReduce) {
      along_row.kind = Kind::ArgReduce;
      along_row.operands.push_back(add_position(anchor, reduced));
    }
    along_row.op = anchor.attributes().combiner;
    along_row.node = anchor;
    nodes_.insert(anchor);
    op = program_.add(std::move(along_row));
  } else {
    op = compute(anchor, index, 0);
  }
  defined_.insert(anchor);
  return elements_[{anchor.id(), index, 0}] = op;
}

int TileBuilder::add_position(Value reduction, const Index& reduced) {
  return program_.add({.kind = Kind::Position,
                       .dtype = DType::I64,
                       .index = {flatten(reduced, reduced_shape(reduction))},
                       .node = reduction});
}

int TileBuilder::read(Value node, const Index& index, const Size& guard) {
  // What is on chip or has no axes can be read whatever the guard says.
  const Size needed = defined_.contains(node) || node.rank() == 0 ? 0 : guard;
  const std::tuple key{node.id(), index, needed};
  if (const auto known = elements_.find(key); known != elements_.end()) return known->second;
  if (defined_.contains(node)) bug("a kernel reads another element of a node than it computes");
  if (tiles_.contains(node)) return elements_[key] = read_tile(node, index, needed);
  const int op = is_anchor_[node] ? load(node, index, needed) : compute(node, index, needed);
  return elements_[key] = op;
}

int TileBuilder::load(Value anchor, const Index& index, const Size& guard) {
  if (guard != 0 && std::ranges::equal(index, anchor.shape(), provably_within) &&
      std::ranges::none_of(index, may_divide_by_zero))
    return read(anchor, index);
  return program_.add({.kind = Kind::Load,
                       .dtype = anchor.dtype(),
                       .buffer = buffer_of_(anchor),
                       .index = index,
                       .guard = guard,
                       .node = anchor});
}

int TileBuilder::compute(Value node, const Index& index, const Size& guard) {
  if (node.place() == Place::Immediate)
    return program_.add({.kind = Kind::Immediate, .dtype = node.dtype(), .node = node});
  nodes_.insert(node);
  if (node.op() == Op::Reshape) program_.index_limits.push_back(flat_positions(node));
  switch (kind(node.op())) {
    case OpKind::View: return read(node[0], source_index(node, index), guard);
    case OpKind::Update: return compute_update(node, index, guard);
    case OpKind::Reduction: return unroll_reduction(node, index, guard);
    case OpKind::Gather:
      return node.op() == Op::Search ? compute_search(node, index) : compute_gather(node, index, guard);
    case OpKind::Scan: return read(node[0], index, guard);
    case OpKind::Leaf:
      program_.index_limits.push_back(node.shape()[0]);
      return program_.add({.kind = Kind::Position, .dtype = DType::I64, .index = index, .node = node});
    case OpKind::Elementwise: {
      std::vector<int> operands;
      for (const Value operand : node->operands)
        operands.push_back(read(operand, operand.rank() == 0 ? Index() : index, guard));
      return program_.add(
          {.kind = Kind::Map, .dtype = node.dtype(), .operands = std::move(operands), .op = node.op(), .node = node});
    }
    default: bug("'{}' cannot be part of a kernel", node.op());
  }
}

// As a guarded load is. An axis of 1 is read at 0 wherever the point lies.
bool TileBuilder::is_zero_beyond_its_bounds(Value node) const {
  if (node.rank() == 0 || std::ranges::count(node.shape(), Size(1)) > 0) return false;
  if (is_anchor_[node]) return !defined_.contains(node) && !tiles_.contains(node);
  return (node.op() == Op::Multiply || node.op() == Op::Add || node.op() == Op::Cast) &&
         std::ranges::all_of(node->operands, [&](Value operand) { return is_zero_beyond_its_bounds(operand); });
}

int TileBuilder::compute_update(Value update, const Index& index, const Size& guard) {
  const auto [part_index, is_inside] = updated_part(update, index);
  program_.index_limits.insert(program_.index_limits.end(), update.shape().begin(), update.shape().end());
  if (provably_nonnegative(is_inside)) return read(update[1], part_index, guard);
  // Without a selection, the points of a strip can share what they compute from a padded tensor.
  if (domains_ == 0 && is_zero_padding(update) && is_zero_beyond_its_bounds(update[1]))
    return read(update[1], part_index, min(guard, is_inside));
  if (copies_to_edge(update) && domains_ == 0 && !is_anchor_[update[0]])
    return read(update[0], index_beneath_edge(update, index), guard);
  const int old = read(update[0], index, guard);
  if (provably_nonnegative(-is_inside - 1)) return old;
  const int written = read(update[1], part_index, min(guard, is_inside));
  const int holds = program_.add({.kind = Kind::Holds, .dtype = DType::Bool, .guard = is_inside, .node = update});
  return program_.add(
      {.kind = Kind::Map, .dtype = update.dtype(), .operands = {holds, written, old}, .op = Op::Where, .node = update});
}

// A position below `extent` that data decides, or -1. The last op is then its Bind.
Size TileBuilder::bind(Value node, int given, const Size& extent) {
  const Size variable = program_.next_bound_variable(extent + 1);
  program_.index_limits.push_back(extent);
  program_.add({.kind = Kind::Bind,
                .dtype = DType::I64,
                .operands = {given},
                .op = node.op(),
                .index = {variable},
                .node = node});
  return variable - 1;
}

// Where a Gather reads or a Scatter writes.
Index TileBuilder::indirect(Value node, const Index& index, const Size& guard) {
  const int axis = node.attributes().axes[0];
  const Shape& shape = indexed_shape(node);
  return before_moving(index, static_cast<int>(shape.size()), axis,
                       bind(node, read(node[1], index, guard), shape[axis]));
}

int TileBuilder::compute_search(Value search, const Index& index) {
  const int sought = read(search[1], index);
  const int probe = static_cast<int>(program_.ops.size());
  const Size position = bind(search, sought, search[0].shape()[0]);
  return program_.add({.kind = Kind::Search,
                       .dtype = DType::I64,
                       .operands = {read(search[0], {position}, position), sought, probe},
                       .op = search.attributes().combiner,
                       .node = search});
}

int TileBuilder::compute_gather(Value gather, const Index& index, const Size& guard) {
  const Index source = indirect(gather, index, guard);
  const Size& position = source[gather.attributes().axes[0]];
  const Size exists = guard == 0 ? position : min(guard, position);
  const int element = read(gather[0], source, exists);
  if (program_.ops[element].kind == Kind::Load && program_.ops[element].guard == exists) return element;
  const int holds = program_.add({.kind = Kind::Holds, .dtype = DType::Bool, .guard = position, .node = gather});
  return program_.add({.kind = Kind::Map,
                       .dtype = gather.dtype(),
                       .operands = {holds, element, add_literal(gather, convert(Integer{0}, gather.dtype()))},
                       .op = Op::Where,
                       .node = gather});
}

void TileBuilder::scatter(int buffer, Value node, const Index& index) {
  const int value = read(node[2], index);
  const Index target = indirect(node, index, 0);
  nodes_.insert(node);
  program_.stores.push_back({.buffer = buffer,
                             .index = reshaped_index(target, indexed_shape(node), node.shape()),
                             .value = value,
                             .guard = target[node.attributes().axes[0]],
                             .combiner = node.attributes().combiner,
                             .bind = static_cast<int>(program_.ops.size()) - 1});
}

int TileBuilder::unroll_reduction(Value reduction, const Index& index, const Size& guard) {
  if (reduction.op() == Op::ArgReduce) return add_literal(reduction, Integer{0});
  const Op combiner = reduction.attributes().combiner;
  const Shape shape = reduced_shape(reduction);
  const int64_t count = *product(shape).constant();
  // NumPy's sum of -0 is 0.
  std::optional<int> total;
  if (count == 0 || combiner == Op::Add) total = add_literal(reduction, identity_of(combiner, reduction.dtype()));
  for (int64_t position = 0; position < count; ++position) {
    const int term = read(reduction[0], operand_index(reduction, index, unflatten(position, shape)), guard);
    total = !total ? term
                   : program_.add({.kind = Kind::Map,
                                   .dtype = reduction.dtype(),
                                   .operands = {*total, term},
                                   .op = combiner,
                                   .node = reduction});
  }
  return *total;
}

int TileBuilder::add_literal(Value node, const Literal& value) {
  const Value literal = node.graph().add({Op::Constant, {}, {node.dtype()}, {.literal = value}, Place::Immediate});
  return program_.add({.kind = Kind::Immediate, .dtype = node.dtype(), .node = literal});
}

}  // namespace ingot
