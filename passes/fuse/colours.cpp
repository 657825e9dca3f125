#include "passes/fuse/colours.h"

#include <algorithm>
#include <ranges>

namespace ingot {
namespace {

using Kind = TileOp::Kind;

// Whether a map makes planes of a short last axis.
bool is_taken_apart(const TileProgram& program, const TileAxis& axis) {
  const auto has_it_last = [&](const Index& index) {
    const auto last = std::ranges::find_if(index.rbegin(), index.rend(), &Size::varies);
    return last != index.rend() && depends_on(*last, axis.index);
  };
  const auto loads_it_last = [&](const TileOp& op) {
    return op.kind == Kind::Load && has_it_last(op.index) && program.spans_all_axes(op.index);
  };
  return program.passes_over_row() == 0 && std::ranges::any_of(program.ops, loads_it_last) &&
         std::ranges::none_of(program.stores, has_it_last, &TileStore::index);
}

// Whether a reduction's lanes had better follow its row than a short last axis: where that is all of the grid, or where
// its components share a load, which a walk along a slab would make from all over memory.
bool is_in_the_way_of_row(const TileProgram& program, const TileAxis& axis) {
  const auto is_shared = [&](int op) {
    return program.ops[op].kind == Kind::Load && program.ops[op].varies && !program.varies_along(op, axis.index) &&
           program.varies_along(op, program.axes[0].index);
  };
  return program.axes_with(TileAxis::Role::Grid).size() == 1 ||
         std::ranges::any_of(std::views::iota(0, static_cast<int>(program.ops.size())), is_shared);
}

// Whether a short last axis keeps a GPU from wide accesses, which a strip then restores.
// It does not where it and the axis before it are as one, and a transposition gains nothing.
bool is_in_the_way(const TileProgram& program, const TileAxis& axis) {
  if (&axis != &program.axes.back() || program.axes.size() < 2) return false;
  const Size& before = program.axes.end()[-2].index;
  int widest = 1;
  bool is_transposed = false;
  bool are_as_one = true;
  const auto note = [&](const Index& index, DType dtype) {
    const auto follows = [&](const Size& along) {
      return std::ranges::any_of(index, [&](const Size& position) { return depends_on(position, along); });
    };
    if (!follows(axis.index) && !follows(before)) return;
    const bool is_in_order =
        index.size() > 1 && depends_on(index.back(), axis.index) && depends_on(index.end()[-2], before);
    // Narrow elements that are off their place would move singly.
    are_as_one &= is_in_order && index.back() == axis.index &&
                  (byte_size(dtype) < 4 ? index.end()[-2] == before : stride_along(index.end()[-2], before) == Size(1));
    is_transposed |= !is_in_order && program.spans_all_axes(index);
    if (follows(axis.index)) widest = std::max(widest, byte_size(dtype));
  };
  for (const TileOp& op : program.ops)
    if (op.kind == Kind::Load) note(op.index, op.dtype);
  for (const TileStore& store : program.stores) note(store.index, program.ops[store.value].dtype);
  if (is_transposed) return false;
  if (program.passes_over_row() > 0) return is_in_the_way_of_row(program, axis);
  constexpr int64_t wide_access = 16;
  return !are_as_one && *axis.extent().constant() * widest % wide_access != 0 && widest < wide_access;
}

}  // namespace

bool is_quicker_unrolled(const TileProgram& program, const TileAxis& axis) {
  constexpr int64_t most_colours = 4;  // more do as well without
  return axis.extent().constant() && axis.extent().constant() <= most_colours &&
         (is_taken_apart(program, axis) || is_in_the_way(program, axis));
}

}  // namespace ingot
