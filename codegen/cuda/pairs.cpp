#include "codegen/cuda/pairs.h"

#include <algorithm>

#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

bool reduces_once(const TileProgram& program) {
  return program.passes_over_row() == 1 && !program.has(TileOp::Kind::Scan);
}

}  // namespace

bool is_all_pairs(const TileProgram& program) {
  const Index grid = program.indices_with(Role::Grid);
  if (grid.empty() || !reduces_once(program)) return false;
  const auto axes_followed = [&](const TileOp& load) {
    return std::ranges::count_if(grid, [&](const Size& axis) { return depends_on(load.index[0], axis); });
  };
  // Where each point of the grid has a member of its own, the axes before the last count a batch of sets.
  const bool is_batch = std::ranges::any_of(program.ops, [&](const TileOp& op) {
    return op.kind == TileOp::Kind::Load && !op.varies && axes_followed(op) == std::ssize(grid);
  });
  const auto is_own_to_a_pair = [&](const TileOp& op) {
    return op.kind == TileOp::Kind::Load && op.varies &&
           (!op.operands.empty() || (is_batch ? depends_on(op.index[0], grid.back()) : axes_followed(op) > 0));
  };
  const auto is_plain = [](const TileStore& store) { return !store.varies && store.guard == 0; };
  return std::ranges::none_of(program.ops, is_own_to_a_pair) && std::ranges::all_of(program.stores, is_plain);
}

bool has_sliding_rows(const TileProgram& program) {
  const Index grid = program.indices_with(Role::Grid);
  if (grid.empty() || program.passes_over_row() == 0 || std::ranges::any_of(program.stores, &TileStore::varies))
    return false;
  const Size row = program.indices_with(Role::Row).back();
  return std::ranges::any_of(program.ops, [&](const TileOp& op) {
    if (op.kind != TileOp::Kind::Load || op.index.empty()) return false;
    const std::optional<Size> along_row = stride_along(op.index.back(), row);
    return stride_along(op.index.back(), grid.back()) == Size(1) && (along_row == Size(1) || along_row == Size(-1));
  });
}

void order_axes(TileProgram& program) {
  if (is_all_pairs(program) || has_sliding_rows(program))
    std::ranges::stable_partition(program.axes, [](const TileAxis& axis) { return axis.role == Role::Row; });
}

bool is_table_of_pairs(const TileProgram& program) {
  return program.axes_with(Role::Grid).size() > 1 && reduces_once(program) && loads_for_each_point(program).empty();
}

}  // namespace ingot::codegen::cuda
