#include "ir/tile.h"

#include <algorithm>

#include "ir/index_map.h"

namespace ingot {

int TileProgram::add(TileOp op) {
  for (int earlier = 0; earlier < std::ssize(ops) && (!op.index.empty() || op.guard.varies()); ++earlier) {
    const auto is_bound = [&](const Size& size) { return depends_on(size, ops[earlier].index[0]); };
    if (ops[earlier].kind == TileOp::Kind::Bind && (is_bound(op.guard) || std::ranges::any_of(op.index, is_bound)) &&
        std::ranges::count(op.operands, earlier) == 0)
      op.operands.push_back(earlier);
  }
  const auto along_row = [&](const Size& expression) { return varies_along_row(expression); };
  op.varies = op.kind == TileOp::Kind::Scan || op.kind == TileOp::Kind::Total || along_row(op.guard) ||
              std::ranges::any_of(op.index, along_row);
  for (const int operand : op.operands) {
    op.varies |= ops[operand].varies;
    op.phase = std::max(op.phase, ops[operand].phase);
  }
  if (op.reduces()) {
    op.varies = false;
    ++op.phase;
  }
  ops.push_back(std::move(op));
  return static_cast<int>(ops.size()) - 1;
}

void TileProgram::store(int buffer, Index index, int value, Index domain) {
  const bool varies = std::ranges::any_of(index, [&](const Size& expression) { return varies_along_row(expression); });
  stores.push_back({buffer, std::move(index), value, varies, std::move(domain)});
}

Size TileProgram::next_bound_variable(const Size& extent) const {
  return Size::index(text("at{}", ops.size()), extent);
}

bool TileProgram::has(TileOp::Kind kind) const { return std::ranges::count(ops, kind, &TileOp::kind) > 0; }

bool TileProgram::loads(int buffer) const {
  return std::ranges::any_of(ops,
                             [&](const TileOp& op) { return op.kind == TileOp::Kind::Load && op.buffer == buffer; });
}

bool TileProgram::stores_to(int buffer) const { return std::ranges::count(stores, buffer, &TileStore::buffer) > 0; }

bool TileProgram::scatters() const {
  return std::ranges::any_of(stores, [](const TileStore& store) { return store.combiner.has_value(); });
}

std::optional<int> TileProgram::carry_of(const TileStore& store) const {
  for (int op = 0; op < std::ssize(ops); ++op)
    if (ops[op].kind == TileOp::Kind::Carry && ops[op].buffer == store.buffer &&
        ops[ops[op].operands[0]].index == store.index)
      return op;
  return std::nullopt;
}

bool TileProgram::varies_along(int op, const Size& axis) const {
  const auto mentions = [&](const Size& size) { return depends_on(size, axis); };
  std::vector<bool> is_needed(op + 1);
  for (is_needed[op] = true; op >= 0; --op) {
    if (!is_needed[op]) continue;
    if (mentions(ops[op].guard) || std::ranges::any_of(ops[op].index, mentions)) return true;
    for (const int operand : ops[op].operands) is_needed[operand] = true;
  }
  return false;
}

std::set<int> TileProgram::sources_of(std::set<int> ends, const std::function<bool(int op)>& stops) const {
  for (auto next = ends.end(); next != ends.begin();)
    if (!stops(*--next)) ends.insert(ops[*next].operands.begin(), ops[*next].operands.end());
  return ends;
}

bool TileProgram::has_tiles() const { return std::ranges::any_of(ops, &TileOp::makes_tile); }

std::vector<TileAxis> TileProgram::axes_with(TileAxis::Role role) const {
  std::vector<TileAxis> chosen = axes;
  std::erase_if(chosen, [&](const TileAxis& axis) { return axis.role != role; });
  return chosen;
}

Index TileProgram::indices_with(TileAxis::Role role) const {
  Index indices;
  for (const TileAxis& axis : axes_with(role)) indices.push_back(axis.index);
  return indices;
}

bool TileProgram::spans_all_axes(const Index& index) const {
  return std::ranges::all_of(axes, [&](const TileAxis& axis) {
    return std::ranges::any_of(index, [&](const Size& position) { return depends_on(position, axis.index); });
  });
}

Size TileProgram::extent(TileAxis::Role role) const {
  Size points = 1;
  for (const TileAxis& axis : axes_with(role)) points = points * axis.extent();
  return points;
}

Size TileProgram::extent_before_last() const {
  Size points = 1;
  for (size_t axis = 0; axis + 1 < axes.size(); ++axis) points = points * axes[axis].extent();
  return points;
}

Size TileProgram::extent_after_row() const {
  Size points = 1;
  for (const TileAxis& axis : axes) points = axis.role == TileAxis::Role::Row ? 1 : points * axis.extent();
  return points;
}

bool TileProgram::varies_along_row(const Size& expression) const {
  return expression.varies() && std::ranges::any_of(axes, [&](const TileAxis& axis) {
           return axis.role == TileAxis::Role::Row && depends_on(expression, axis.index);
         });
}

int TileProgram::passes_over_row() const {
  int passes = 0;
  for (const TileOp& op : ops)
    if (op.reduces()) passes = std::max(passes, op.phase);
  for (const TileStore& store : stores)
    if (store.varies) passes = std::max(passes, ops[store.value].phase + 1);
  return passes;
}

Shape shape_of(const Index& domain) {
  Shape shape;
  for (const Size& index : domain) shape.push_back(index.varies() ? TileAxis{index}.extent() : 1);
  return shape;
}

TileProgram tile_over(const Index& index) {
  TileProgram program;
  for (const Size& variable : index)
    if (variable.varies()) program.axes.push_back({variable});
  return program;
}

TileProgram copy_program(int from, Index index, int to, const Shape& shape, DType dtype) {
  const Index position = make_index(shape, "i");
  TileProgram program = tile_over(position);
  program.store(to, position,
                program.add({.kind = TileOp::Kind::Load, .dtype = dtype, .buffer = from, .index = std::move(index)}));
  return program;
}

}  // namespace ingot
