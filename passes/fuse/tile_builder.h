// Traces graph nodes into a Tile program.
#pragma once

#include <map>
#include <set>

#include "ir/tile.h"

namespace ingot {

class TileBuilder {
 public:
  // Anchors that are not computed here are loaded from the buffers that `buffer_of` names.
  TileBuilder(std::vector<TileAxis> axes, const NodeMap<bool>& is_anchor, std::function<int(Value)> buffer_of);

  // Computes an anchor, which later nodes then read on chip. `reduced` runs over the axes that it reduces.
  int define(Value anchor, const Index& index, const Index& reduced);
  // The same in a program with tiles. Only the axes of the grid in `index` matter; the anchor's others are its tile's.
  void define_tile(Value anchor, const Index& index);
  void store_tile(int buffer, Value node, const Index& index);
  // Combines a Scatter's values into the buffer that holds its first operand.
  void scatter(int buffer, Value node, const Index& index);
  // An element of any node.
  int read(Value node, const Index& index, const Size& guard = 0);

  TileProgram& program() { return program_; }
  // All that it has computed so far, each after its operands.
  std::vector<Value> nodes() const { return {nodes_.begin(), nodes_.end()}; }

 private:
  struct Tile {
    int op;
    std::vector<int> axes;  // of the node
  };
  // All elements of a tensor at one point of the grid.
  struct Domain {
    Index whole, on_chip;
    std::vector<int> axes;  // those on chip
  };

  Domain open(const Shape& shape, const Index& index);
  TileOp trace_routine(Value routine, const Index& index);
  TileOp trace_reduction(Value reduction, const Index& index);
  TileOp trace_product(Value product, const Index& index);
  int read_tile(Value node, const Index& index, const Size& guard);
  Size bind(Value node, int given, const Size& extent);
  Index indirect(Value node, const Index& index, const Size& guard);
  int compute_gather(Value gather, const Index& index, const Size& guard);
  int compute_search(Value search, const Index& index);
  int add_position(Value reduction, const Index& reduced);
  int compute(Value node, const Index& index, const Size& guard);
  int load(Value anchor, const Index& index, const Size& guard);
  bool is_zero_beyond_its_bounds(Value node) const;
  int compute_update(Value update, const Index& index, const Size& guard);
  int unroll_reduction(Value reduction, const Index& index, const Size& guard);
  int add_literal(Value node, const Literal& value);

  TileProgram program_;
  const NodeMap<bool>& is_anchor_;
  std::function<int(Value)> buffer_of_;
  std::map<std::tuple<int, Index, Size>, int> elements_;  // by node id, index and guard
  std::set<Value> defined_;
  std::map<Value, Tile> tiles_;
  int domains_ = 0;
  std::set<Value> nodes_;
};

}  // namespace ingot
