// A Tile program: what one fused kernel computes, with no word of threads.
#pragma once

#include <functional>
#include <set>

#include "ir/graph.h"

namespace ingot {

struct TileAxis {
  // Points of the grid are independent of each other. Each has a *row*, the points of the other axes, which stays on
  // chip if it fits and is otherwise streamed, once for each phase.
  enum class Role : uint8_t { Grid, Row };
  Size index;
  Role role = Role::Grid;
  int strip = 1;  // so many neighbouring points are computed together, and share what they have in common

  const Size& extent() const { return index.atom()->operands[0]; }
  bool has_several_strips() const { return strip > 1 && extent() != strip; }
};

// A program has either a row or *tiles*: tensors of constant shape that each point of the grid keeps on chip. An op
// that makes a tile takes each operand over a *domain* of indices of its own, and a reduction then runs along `axes`.
struct TileOp {
  enum class Kind : uint8_t {
    Load,       // buffer[index] where `guard` is not negative, and zero elsewhere
    Immediate,  // the value of `node`
    Position,   // index[0], as an i64
    Holds,      // whether `guard` is not negative
    Map,        // `op` of the operands
    Bind,       // gives the variable index[0] the value operands[0] + 1, or 0 if that is beyond the variable's extent
    Search,     // at how many values of the *probe* operands[2], `op` holds of the sorted operands[0] and operands[1]
    Reduce,     // the row's operands[0], combined by `op`
    ArgReduce,  // the least operands[1] at which the row's operands[0] is extreme under `op`
    Scan,       // operands[0], combined by `op` with all before it in the row
    Total,      // operands[0], combined by `op` over the points of the grid in one share. It can only be stored
    Carry,      // the load operands[0] in the first trip, and then what the trip before stored there
    Keep,       // a tile that holds operands[0]
    Routine,    // the tile that `node` makes of its operands
    Part,       // the second tile that the routine operands[0] makes
    Element,    // of the tile operands[0], at `index`, where `guard` is not negative
  };
  Kind kind;
  DType dtype;
  std::vector<int> operands;  // earlier ops; they include the Binds of the variables in `index` and `guard`
  Op op = Op::Add;
  int buffer = 0;
  Index index;
  Size guard;
  Value node;  // what it computes, or helps to; null in a copy

  std::vector<Index> domains;
  std::vector<int> axes;  // of the domain: those reduced, or the one transformed
  Shape shape;            // of the tile

  bool varies = false;  // along the row
  int phase = 0;        // how many reductions, one after another, it waits for

  bool makes_tile() const { return !domains.empty() || kind == Kind::Part; }
  // A Bind whose variable is 0, but for the Search that tries other values for operands[0].
  bool is_probe() const { return kind == Kind::Bind && op == Op::Search; }
  // A load that its guard always rules out reads nothing.
  bool reads(int from) const { return kind == Kind::Load && buffer == from && guard.constant().value_or(0) >= 0; }
  bool reduces() const { return kind == Kind::Reduce || kind == Kind::ArgReduce; }
};

// Every load sees memory as it was before any store to the same point.
struct TileStore {
  int buffer;
  Index index;
  int value;
  bool varies = false;  // along the row
  Index domain;         // the indices that it runs over besides the axes
  Size guard;           // it stores only where this is not negative
  // A scatter combines the value with what is there, or with Copy replaces that, at an index that this Bind helps to
  // give.
  std::optional<Op> combiner;
  int bind = 0;

  bool accumulates() const { return combiner && combiner != Op::Copy; }
};

struct TileProgram {
  std::vector<TileAxis> axes;  // in the order of memory, as far as the accesses agree: the last has unit stride
  std::vector<TileOp> ops;
  std::vector<TileStore> stores;
  // No index arithmetic exceeds these, the axes' extents and the buffers' sizes.
  std::vector<Size> index_limits;
  // Indices, or 0. Totals deal the grid's points out to shares, in a way that is the lowering's to choose.
  Size share;
  // Each point of the grid runs the ops once for each trip.
  Size trip;
  // At a call where this has an extent, the row is cut into so many parts, and only the stores along the row and those
  // at this index are made. The latter get each part's reductions, for the next kernel's preface to finish.
  Size part;
  static constexpr int64_t most_parts = 256;
  // The grid's last points had best come first. They are independent, so this changes no result.
  bool is_backwards = false;

  // Append, working out what varies and the phase. `add` returns the op's number.
  int add(TileOp op);
  void store(int buffer, Index index, int value, Index domain = {});
  // For a Bind that is about to be added.
  Size next_bound_variable(const Size& extent) const;

  bool has_tiles() const;
  bool has(TileOp::Kind kind) const;
  bool loads(int buffer) const;
  bool stores_to(int buffer) const;
  bool scatters() const;
  bool is_of_part(const TileStore& store) const { return part.varies() && store.index == Index{part}; }
  // The Carry that this store gives its next value, if any.
  std::optional<int> carry_of(const TileStore& store) const;
  // Whether the op differs along the axis, even if only through the data that it loads.
  bool varies_along(int op, const Size& axis) const;
  // These ops and what they are computed from, but not the operands of those that `stops` holds for.
  std::set<int> sources_of(std::set<int> ends, const std::function<bool(int op)>& stops) const;

  std::vector<TileAxis> axes_with(TileAxis::Role role) const;
  Index indices_with(TileAxis::Role role) const;
  bool spans_all_axes(const Index& index) const;
  // The number of points.
  Size extent(TileAxis::Role role) const;
  // That of all axes but the last.
  Size extent_before_last() const;
  // That of the axes after the last of the row.
  Size extent_after_row() const;
  bool varies_along_row(const Size& expression) const;
  // How often a row that is not on chip must be read.
  int passes_over_row() const;
};

// The extents of a domain, in which an axis of size 1 has the index 0.
Shape shape_of(const Index& domain);

// A program whose axes, all of the grid, are the variables of `index`.
TileProgram tile_over(const Index& index);
// Fills the buffer `to`, of this shape, from the elements of `from` at an index in terms of make_index(shape, "i").
TileProgram copy_program(int from, Index index, int to, const Shape& shape, DType dtype);

}  // namespace ingot
