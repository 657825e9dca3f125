#include "ir/strips.h"

#include <algorithm>
#include <set>

#include "ir/index_map.h"
#include "ir/tile_copy.h"

namespace ingot {
namespace {

using Kind = TileOp::Kind;

// A load's guard only keeps it within its buffer: whoever reads it knows where it is meant. So the guard can be made to
// depend on the element alone, which lets neighbouring points share the load.
Size guard_by_bounds(const TileOp& load, const Size& ragged_axis) {
  Size guard = 0;
  for (size_t axis = 0; axis < load.index.size(); ++axis) {
    const Size& position = load.index[axis];
    if (load.guard != 0 && may_divide_by_zero(position)) guard = min(guard, load.node.shape()[axis] - 1);
    if (load.guard != 0 || (ragged_axis.varies() && depends_on(position, ragged_axis)))
      guard = min(guard, min(position, load.node.shape()[axis] - 1 - position));
  }
  return guard;
}

// Where loads wrap, mirror or clamp an axis, a point's own element has a plainer index than its neighbours have for it.
// This gives it theirs, so that they share the load.
class Boundaries {
 public:
  Boundaries(const TileProgram& program, Size axis) : axis_(std::move(axis)) {
    for (const int distance : {1, -1, 2, -2})
      for (const TileOp& op : program.ops)
        for (size_t own = 0; op.kind == Kind::Load && own < op.index.size(); ++own)
          if (is_neighbour(op.index[own], distance) && op.node.shape()[own] == TileAxis{axis_}.extent())
            neighbours_.try_emplace({op.node, own}, op.index[own], distance);
  }

  // Of a load in the strip that begins at `first`.
  void adapt(TileOp& load, const Size& first) const {
    if (load.guard != 0) return;
    for (size_t own = 0; own < load.index.size(); ++own) {
      const auto neighbour = neighbours_.find({load.node, own});
      if (neighbour == neighbours_.end() || !(load.index[own] - first).constant()) continue;
      const auto& [position, distance] = neighbour->second;
      load.index[own] = substitute(position, Index{axis_}, Index{load.index[own] - distance});
    }
  }

 private:
  bool is_neighbour(const Size& position, int distance) const {
    return !stride_along(position, axis_) && substitute(position, Index{axis_}, Index{axis_ - distance}) == axis_;
  }

  Size axis_;
  std::map<std::pair<Value, size_t>, std::pair<Size, int>> neighbours_;  // by a tensor and its axis
};

// Whether no two points along the axis load an element that differs along it.
bool has_no_overlap(const TileProgram& program, const Size& axis) {
  const auto is_shifted = [&](const Size& position) { return position != axis && depends_on(position, axis); };
  return std::ranges::none_of(
      program.ops, [&](const TileOp& op) { return op.guard != 0 || std::ranges::any_of(op.index, is_shifted); });
}

// Those of what is the same at all points of a strip.
void erase_repeated_stores(TileProgram& program) {
  std::set<std::tuple<int, Index, int, Size>> made;
  std::erase_if(program.stores, [&](const TileStore& store) {
    return !store.combiner && !made.emplace(store.buffer, store.index, store.value, store.guard).second;
  });
}

// The program with only its stores along the row, or only the others.
TileProgram with_stores(TileProgram program, bool vary) {
  std::erase_if(program.stores, [&](const TileStore& store) { return store.varies != vary; });
  return program;
}

// Along a row, the points of a strip make their stores, and one term of each reduction.
class Terms {
 public:
  Terms(const TileProgram& program, TileCopier& copier) : program_(program), copier_(copier) {}

  // The first point always exists.
  void add(const Index& axis, const Index& point, const TileCopier::Replace& replace, const Size& exists) {
    copier_.copy_stores(with_stores(program_, true), axis, point, replace, exists);
    for (const TileOp& op : program_.ops) {
      if (op.kind != Kind::Reduce) continue;
      const int own = copier_.copy(program_, op.operands, axis, point, replace)[0];
      const auto [earlier, is_first] = terms_.try_emplace(op.node, own);
      if (is_first) continue;
      const auto map = [&](Op function, std::vector<int> operands) {
        return copier_.add(
            {.kind = Kind::Map, .dtype = op.dtype, .operands = std::move(operands), .op = function, .node = op.node});
      };
      const int holds = copier_.add({.kind = Kind::Holds, .dtype = DType::Bool, .guard = exists, .node = op.node});
      earlier->second = map(Op::Where, {holds, map(op.op, {earlier->second, own}), earlier->second});
    }
  }

  // With all that follows from the totals.
  void reduce() {
    copier_.copy_stores(with_stores(program_, false), {}, {}, [&](TileOp& op) {
      if (op.kind == Kind::Reduce) op.operands = {terms_.at(op.node)};
      return std::nullopt;
    });
  }

 private:
  const TileProgram& program_;
  TileCopier& copier_;
  std::map<Value, int> terms_;  // by the reduction
};

TileProgram unrolled_along(const TileProgram& program, size_t position) {
  const TileAxis& axis = program.axes[position];
  const Size strips = ceil_divide(axis.extent(), axis.strip);
  const Size strip = strips == 1 ? 0 : Size::index(axis.index.atom()->name, strips);
  const bool is_ragged = strips * axis.strip != axis.extent();

  TileProgram unrolled = outline_of(program);
  unrolled.axes[position] = {strip, axis.role};
  if (strips == 1) unrolled.axes.erase(unrolled.axes.begin() + static_cast<ptrdiff_t>(position));
  TileCopier copier(unrolled);
  std::map<std::tuple<Shape, Index, bool>, Size> guards;
  const auto boundaries = is_ragged ? std::optional(Boundaries(program, axis.index)) : std::nullopt;
  const auto share_loads = [&](TileOp& op) {
    if (op.kind != Kind::Load) return std::nullopt;
    if (boundaries) boundaries->adapt(op, strip * axis.strip);
    const auto [known, is_new] = guards.try_emplace({op.node.shape(), op.index, op.guard != 0});
    if (is_new) known->second = guard_by_bounds(op, is_ragged ? strip : 0);
    // A gather relies on its zeros.
    op.guard = op.operands.empty() ? known->second : min(op.guard, known->second);
    return std::nullopt;
  };
  // Points beyond the end then repeat the last, which saves the guards.
  const bool clamps = is_ragged && has_no_overlap(program, axis.index);
  const TileCopier::Replace replace = clamps ? TileCopier::Replace() : share_loads;
  std::optional<Terms> terms;
  if (axis.role == TileAxis::Role::Row) terms.emplace(program, copier);
  for (int step = 0; step < axis.strip; ++step) {
    const Size point = strip * axis.strip + step;
    const Size exists = is_ragged ? axis.extent() - 1 - point : 0;
    const Index at{clamps ? min(point, axis.extent() - 1) : point};
    terms ? terms->add({axis.index}, at, replace, exists)
          : copier.copy_stores(program, {axis.index}, at, replace, exists);
  }
  if (terms) terms->reduce();
  erase_repeated_stores(unrolled);
  return without_dead_ops(unrolled);
}

}  // namespace

bool can_have_strips(const TileProgram& program) {
  return !program.has_tiles() && !program.has(Kind::Search) && !program.scatters() && !program.has(Kind::Scan) &&
         program.passes_over_row() <= 1;
}

int64_t count_shifted_loads(const TileProgram& program, const Size& axis) {
  std::set<std::pair<int, Index>> loads;
  for (const TileOp& op : program.ops)
    if (op.kind == Kind::Load) loads.emplace(op.buffer, op.index);
  return std::ranges::count_if(loads, [&](const std::pair<int, Index>& load) {
    const auto is_loaded_at = [&](int distance) {
      Index next = load.second;
      for (Size& position : next) position = substitute(position, Index{axis}, Index{axis + distance});
      return next != load.second && loads.contains({load.first, next});
    };
    return is_loaded_at(1) || is_loaded_at(2);
  });
}

bool has_strips(const TileProgram& program) {
  return std::ranges::any_of(program.axes, [](const TileAxis& axis) { return axis.strip > 1; });
}

TileProgram with_strips_unrolled(const TileProgram& program) {
  const auto axis = std::ranges::find_if(program.axes, [](const TileAxis& one) { return one.strip > 1; });
  return axis == program.axes.end() ? program
                                    : with_strips_unrolled(unrolled_along(program, axis - program.axes.begin()));
}

}  // namespace ingot
