#include "codegen/cuda/pairs.h"

#include <algorithm>

#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

bool reduces_once(const TileProgram& program) {
  return program.passes_over_row() == 1 && !program.has(TileOp::Kind::Scan);
}

// What a position wraps, clamps or mirrors, and the position itself.
void gather_unbent(const Size& position, std::vector<Size>& found) {
  found.push_back(position);
  for (const Term& term : position.terms()) {
    const Atom* atom = term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].get() : nullptr;
    if (atom != nullptr && atom->varies && atom->kind != Atom::Kind::Index && atom->kind != Atom::Kind::Quotient)
      for (const Size& operand : atom->operands) gather_unbent(operand, found);
  }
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
  // Of several lines, lanes had better follow the one that runs along memory.
  const auto slides = [&](const Size& position, bool is_last) {
    const Size step = stride_along(position, grid.back()).value_or(0);
    const std::optional<Size> along_row = stride_along(position, row);
    return (grid.size() == 1 ? step != 0 : is_last && step == 1) && (along_row == step || along_row == -step);
  };
  return std::ranges::any_of(program.ops, [&](const TileOp& op) {
    const auto is_sliding = [&](const Size& position) {
      std::vector<Size> unbent;
      gather_unbent(position, unbent);
      return std::ranges::any_of(unbent, [&](const Size& one) { return slides(one, &position == &op.index.back()); });
    };
    return op.kind == TileOp::Kind::Load && std::ranges::any_of(op.index, is_sliding);
  });
}

void order_axes(TileProgram& program, bool is_in_pieces) {
  if (is_all_pairs(program) || (has_sliding_rows(program) && (is_in_pieces || reduces_once(program))))
    std::ranges::stable_partition(program.axes, [](const TileAxis& axis) { return axis.role == Role::Row; });
}

bool is_table_of_pairs(const TileProgram& program) {
  return program.axes_with(Role::Grid).size() > 1 && reduces_once(program) && loads_for_each_point(program).empty();
}

}  // namespace ingot::codegen::cuda
