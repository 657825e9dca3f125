// The part of TileBuilder that traces anchors as tiles.
#include <algorithm>

#include "ir/index_map.h"
#include "passes/fuse/anchors.h"
#include "passes/fuse/tile_builder.h"

namespace ingot {
namespace {

using Kind = TileOp::Kind;

std::vector<int> positions_of(const std::vector<int>& wanted, const std::vector<int>& among) {
  std::vector<int> positions;
  positions.reserve(wanted.size());
  for (const int axis : wanted) positions.push_back(static_cast<int>(std::ranges::find(among, axis) - among.begin()));
  return positions;
}

}  // namespace

TileBuilder::Domain TileBuilder::open(const Shape& shape, const Index& index) {
  Domain domain{make_index(shape, text("t{}_", domains_++))};
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (axis < std::ssize(index) && index[axis].varies()) {
      domain.whole[axis] = index[axis];
    } else {
      domain.on_chip.push_back(domain.whole[axis]);
      domain.axes.push_back(axis);
    }
  }
  return domain;
}

void TileBuilder::define_tile(Value anchor, const Index& index) {
  const Domain domain = open(anchor.shape(), index);
  TileOp op;
  if (anchor.op() == Op::Part)
    op = {Kind::Part, anchor.dtype(), {tiles_.at(anchor[0]).op}};
  else if (anchor.op() == Op::SmallMatmul)
    op = trace_product(anchor, index);
  else if (kind(anchor.op()) == OpKind::Routine)
    op = trace_routine(anchor, index);
  else if (needs_row(anchor))
    op = trace_reduction(anchor, index);
  else
    op = {.kind = Kind::Keep, .operands = {compute(anchor, domain.whole, 0)}, .domains = {domain.on_chip}};
  op.dtype = anchor.dtype();
  op.node = anchor;
  op.shape = shape_of(domain.on_chip);
  nodes_.insert(anchor);
  tiles_[anchor] = {program_.add(std::move(op)), domain.axes};
}

TileOp TileBuilder::trace_routine(Value routine, const Index& index) {
  TileOp op{.kind = Kind::Routine, .op = routine.op()};
  for (const Value operand : routine->operands) {
    const Domain domain = open(operand.shape(), index);
    op.operands.push_back(read(operand, domain.whole));
    op.domains.push_back(domain.on_chip);
    op.axes = positions_of(routine.attributes().axes, domain.axes);
  }
  return op;
}

TileOp TileBuilder::trace_reduction(Value reduction, const Index& index) {
  const std::vector<int>& axes = reduction.attributes().axes;
  const Domain domain = open(reduction[0].shape(), operand_index(reduction, index, Index(axes.size(), 0)));
  TileOp op{.kind = reduction.op() == Op::Reduce ? Kind::Reduce : Kind::ArgReduce,
            .operands = {read(reduction[0], domain.whole)},
            .op = reduction.attributes().combiner,
            .domains = {domain.on_chip},
            .axes = positions_of(axes, domain.axes)};
  if (reduction.op() == Op::ArgReduce) {
    Index reduced;
    for (const int axis : axes) reduced.push_back(domain.whole[axis]);
    op.operands.push_back(add_position(reduction, reduced));
  }
  return op;
}

TileOp TileBuilder::trace_product(Value product, const Index& index) {
  Shape terms = product.shape();
  terms.push_back(product[0].shape().back());
  const Domain domain = open(terms, index);
  const Size inner = domain.whole.back();
  Index left(domain.whole.begin(), domain.whole.end() - 1);
  Index right = left;
  left.back() = right[right.size() - 2] = inner;
  const std::vector factors{read(product[0], left), read(product[1], right)};
  const int term = program_.add(
      {.kind = Kind::Map, .dtype = product.dtype(), .operands = factors, .op = Op::Multiply, .node = product});
  return {.kind = Kind::Reduce,
          .operands = {term},
          .domains = {domain.on_chip},
          .axes = {static_cast<int>(domain.axes.size()) - 1}};
}

int TileBuilder::read_tile(Value node, const Index& index, const Size& guard) {
  const Tile& tile = tiles_.at(node);
  Index on_chip;
  for (const int axis : tile.axes) on_chip.push_back(index[axis]);
  return program_.add(
      {.kind = Kind::Element, .dtype = node.dtype(), .operands = {tile.op}, .index = on_chip, .guard = guard});
}

void TileBuilder::store_tile(int buffer, Value node, const Index& index) {
  const Domain domain = open(node.shape(), index);
  program_.store(buffer, domain.whole, read(node, domain.whole), domain.on_chip);
}

}  // namespace ingot
