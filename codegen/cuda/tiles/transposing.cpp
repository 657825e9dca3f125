#include "codegen/cuda/tiles/transposing.h"

#include <algorithm>

#include "codegen/cuda/tiles/spots.h"

namespace ingot::codegen::cuda {
namespace {

using Kind = TileOp::Kind;

constexpr int64_t side = warp_size;
constexpr int64_t tile_elements = side * side;
// With a shorter axis most of a tile would be empty, and the cache does better.
constexpr int64_t shortest_axis = 12;

bool reads_across(const TileOp& op, const Size& read_along, const Size& written_along) {
  return op.kind == Kind::Load && stride_along(op.index[0], read_along) == Size(1) &&
         depends_on(op.index[0], written_along);
}

// A short axis of constant size lies in one tile, which is then longer the other way.
std::pair<int64_t, int64_t> tile_sides(const Size& first, const Size& second) {
  const auto whole = [](const Size& extent) { return extent.constant().value_or(side); };
  const auto longer = [](int64_t other) { return std::max<int64_t>(tile_elements / other / side, 1) * side; };
  if (whole(first) < side) return {whole(first), longer(whole(first))};
  if (whole(second) < side) return {longer(whole(second)), whole(second)};
  return {side, side};
}

}  // namespace

std::optional<TileProgram> with_transposing_tiles(const TileProgram& program, Requirements& requirements) {
  if (program.axes.size() < 2 || program.has_tiles() || program.has(Kind::Bind) ||
      !program.axes_with(TileAxis::Role::Row).empty() || program.extent(TileAxis::Role::Grid) == 0)
    return std::nullopt;
  const TileAxis written = program.axes.back();
  const auto found = std::find_if(program.axes.begin(), program.axes.end() - 1, [&](const TileAxis& axis) {
    return std::ranges::any_of(program.ops,
                               [&](const TileOp& op) { return reads_across(op, axis.index, written.index); });
  });
  if (found == program.axes.end() - 1) return std::nullopt;
  const TileAxis& read = *found;
  const auto [height, width] = tile_sides(read.extent(), written.extent());
  requirements.at_most(std::min(shortest_axis, height), read.extent());
  requirements.at_most(std::min(shortest_axis, width), written.extent());

  TileProgram tiled{.axes = program.axes, .index_limits = program.index_limits};
  const Size down = tiled.axes[found - program.axes.begin()].index =
      Size::index("tiles_down", ceil_divide(read.extent(), height));
  const Size across = tiled.axes.back().index = Size::index("tiles_across", ceil_divide(written.extent(), width));
  const Size row = Size::index("row", height);
  const Size column = Size::index("column", width);
  const Index position{down * height + row, across * width + column};
  const Size exists = both(read.extent() - 1 - position[0], written.extent() - 1 - position[1]);
  const auto in_tile = [&](const Size& size) { return substitute(size, Index{read.index, written.index}, position); };

  std::vector<int> numbers;
  for (TileOp op : program.ops) {
    const bool is_across = reads_across(op, read.index, written.index);
    for (int& operand : op.operands) operand = numbers[operand];
    for (Size& index : op.index) index = in_tile(index);
    op.guard = op.kind == Kind::Load ? both(in_tile(op.guard), exists) : in_tile(op.guard);
    numbers.push_back(tiled.add(op));
    if (!is_across) continue;
    const int tile = tiled.add({.kind = Kind::Keep,
                                .dtype = op.dtype,
                                .operands = {numbers.back()},
                                .domains = {{column, row}},
                                .shape = {width, height}});
    numbers.back() = tiled.add({.kind = Kind::Element, .dtype = op.dtype, .operands = {tile}, .index = {column, row}});
  }
  for (const TileStore& store : program.stores)
    tiled.stores.push_back({.buffer = store.buffer,
                            .index = {in_tile(store.index[0])},
                            .value = numbers[store.value],
                            .domain = {row, column},
                            .guard = exists});
  return tiled;
}

}  // namespace ingot::codegen::cuda
