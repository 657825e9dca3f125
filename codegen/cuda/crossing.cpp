#include "codegen/cuda/crossing.h"

#include <algorithm>

#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

bool goes_across(const TileProgram& program, const Size& offset) {
  return !runs_along(program, offset, program.axes.back().index) &&
         runs_along(program, offset, program.axes_with(Role::Row).back().index);
}

void give_row(TileProgram& map, TileAxis& axis) {
  axis.role = Role::Row;
  const auto along_row = [&](const Size& size) { return depends_on(size, axis.index); };
  for (TileOp& op : map.ops)
    op.varies |= along_row(op.guard) || std::ranges::any_of(op.index, along_row) ||
                 std::ranges::any_of(op.operands, [&](int operand) { return map.ops[operand].varies; });
  for (TileStore& store : map.stores) store.varies |= along_row(store.index[0]);
}

}  // namespace

std::optional<TileProgram> arranged_for_crossing(TileProgram program) {
  if (program.axes.size() < 2 || program.has_tiles() || program.trip.varies() || program.scatters())
    return std::nullopt;
  std::vector<Size> offsets = offsets_for_each_point(program);

  // Takes the axis of this role that most of the offsets run along, together with those.
  const auto take_busiest = [&](Role role) -> std::optional<TileAxis> {
    const auto traffic = [&](const TileAxis& axis) {
      return std::ranges::count_if(
          offsets, [&](const Size& offset) { return axis.role == role && runs_along(program, offset, axis.index); });
    };
    const auto busiest = std::ranges::max_element(program.axes, {}, traffic);
    if (traffic(*busiest) == 0) return std::nullopt;
    TileAxis axis = *busiest;
    std::erase_if(offsets, [&](const Size& offset) { return runs_along(program, offset, axis.index); });
    program.axes.erase(busiest);
    return axis;
  };
  const bool is_map = program.axes_with(Role::Row).empty();
  const std::optional<TileAxis> followed = take_busiest(Role::Grid);
  std::optional<TileAxis> crossed = take_busiest(is_map ? Role::Grid : Role::Row);
  if (!followed || !crossed) return std::nullopt;
  if (is_map) give_row(program, *crossed);
  program.axes.insert(program.axes.end(), {*crossed, *followed});
  return program;
}

std::optional<TileProgram> with_longer_row(TileProgram map) {
  const std::vector<Size> offsets = offsets_for_each_point(map);
  const auto crossed = map.axes.end() - 2;
  const auto next = std::find_if(map.axes.begin(), crossed, [&](const TileAxis& axis) {
    return std::ranges::any_of(offsets, [&](const Size& offset) {
      return goes_across(map, offset) && stride_along(offset, axis.index) == crossed->extent();
    });
  });
  if (next == crossed) return std::nullopt;
  give_row(map, *next);
  std::rotate(next, next + 1, crossed);
  return map;
}

std::vector<int> loads_across(const TileProgram& program) {
  std::vector<int> loads = loads_for_each_point(program);
  std::erase_if(loads, [&](int op) { return !goes_across(program, program.ops[op].index[0]); });
  return loads;
}

bool goes_across(const TileProgram& program, const TileStore& store) {
  return is_stored_for_each_point(program, store) && goes_across(program, store.index[0]);
}

}  // namespace ingot::codegen::cuda
