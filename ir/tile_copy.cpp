#include "ir/tile_copy.h"

#include <algorithm>

namespace ingot {
namespace {

using Kind = TileOp::Kind;

Index substituted(Index index, const Index& variables, const Index& values) {
  for (Size& position : index) position = substitute(position, variables, values);
  return index;
}

// Which of the program's ops these need, themselves included.
std::vector<bool> needed_for(const TileProgram& program, const std::vector<int>& ops) {
  std::vector<bool> is_needed(program.ops.size());
  for (const int op : ops) is_needed[op] = true;
  for (size_t op = program.ops.size(); op-- > 0;)
    if (is_needed[op])
      for (const int operand : program.ops[op].operands) is_needed[operand] = true;
  return is_needed;
}

// A load's guard only keeps it within its buffer: whoever reads it knows where it is meant. So the guard can be made to
// depend on the element alone, which lets neighbouring points share the load.
Size guard_by_bounds(const TileOp& load, const Size& ragged_axis) {
  Size guard = 0;
  for (size_t axis = 0; axis < load.index.size(); ++axis) {
    const Size& position = load.index[axis];
    if (load.guard != 0 || (ragged_axis.varies() && depends_on(position, ragged_axis)))
      guard = min(guard, min(position, load.node.shape()[axis] - 1 - position));
  }
  return guard;
}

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

TileProgram unrolled_along(const TileProgram& program, size_t position) {
  const TileAxis& axis = program.axes[position];
  const Size strips = ceil_divide(axis.extent(), axis.strip);
  const Size strip = strips == 1 ? 0 : Size::index(axis.index.atom()->name, strips);
  const bool is_ragged = strips * axis.strip != axis.extent();

  TileProgram unrolled = outline_of(program);
  unrolled.axes[position] = {strip};
  if (strips == 1) unrolled.axes.erase(unrolled.axes.begin() + static_cast<ptrdiff_t>(position));
  TileCopier copier(unrolled);
  std::map<std::tuple<Shape, Index, bool>, Size> guards;
  const auto share_loads = [&](TileOp& op) {
    if (op.kind != Kind::Load) return std::nullopt;
    const auto [known, is_new] = guards.try_emplace({op.node.shape(), op.index, op.guard != 0});
    if (is_new) known->second = guard_by_bounds(op, is_ragged ? strip : 0);
    op.guard = known->second;
    return std::nullopt;
  };
  // Points beyond the end then repeat the last, which saves the guards.
  const bool clamps = is_ragged && has_no_overlap(program, axis.index);
  for (int step = 0; step < axis.strip; ++step) {
    const Size point = strip * axis.strip + step;
    const Size exists = is_ragged ? axis.extent() - 1 - point : 0;
    clamps ? copier.copy_stores(program, {axis.index}, {min(point, axis.extent() - 1)}, {}, exists)
           : copier.copy_stores(program, {axis.index}, {point}, share_loads, exists);
  }
  erase_repeated_stores(unrolled);
  return without_dead_ops(unrolled);
}

}  // namespace

TileCopier::TileCopier(TileProgram& into) : into_(into) {
  for (int op = 0; op < std::ssize(into.ops); ++op) known_.emplace(key_of(into.ops[op]), op);
}

// The distance from a to b is that from b to a, bit for bit. So both ends of a pair share their work.
TileCopier::Key TileCopier::key_of(const TileOp& op) const {
  if (op.kind == Kind::Map && is_float(op.dtype) && (op.op == Op::Add || op.op == Op::Multiply)) {
    const TileOp& first = into_.ops[op.operands[0]];
    const bool squares_difference = op.op == Op::Multiply && op.operands[0] == op.operands[1] &&
                                    first.kind == Kind::Map && first.op == Op::Subtract;
    std::vector<int> operands = squares_difference ? first.operands : op.operands;
    std::ranges::sort(operands);
    return {op.kind, op.dtype, operands, op.op, squares_difference ? 1 : 0, {}, 0};
  }
  const bool is_known_by_node = op.kind == Kind::Immediate || (op.makes_tile() && op.kind != Kind::Carry);
  return {op.kind, op.dtype, op.operands, op.op, is_known_by_node ? op.node.id() : op.buffer, op.index, op.guard};
}

int TileCopier::add(TileOp op) {
  // Along an axis that is unrolled, it is known which part of a concatenation a point has.
  if (op.kind == Kind::Map && op.op == Op::Where)
    if (const TileOp& condition = into_.ops[op.operands[0]]; condition.kind == Kind::Holds) {
      if (condition.guard == 0) return op.operands[1];
      if (provably_nonnegative(-1 - condition.guard)) return op.operands[2];
    }
  const auto [entry, is_new] = known_.try_emplace(key_of(op));
  if (is_new) entry->second = into_.add(std::move(op));
  return entry->second;
}

std::vector<int> TileCopier::copy(const TileProgram& source, const std::vector<int>& ops, const Index& variables,
                                  const Index& values, const Replace& replace) {
  const std::vector<bool> is_needed = needed_for(source, ops);
  std::vector<int> images(source.ops.size());
  for (size_t number = 0; number < source.ops.size(); ++number) {
    if (!is_needed[number]) continue;
    TileOp op = source.ops[number];
    for (int& operand : op.operands) operand = images[operand];
    op.index = substituted(std::move(op.index), variables, values);
    op.guard = substitute(op.guard, variables, values);
    op.phase = 0;
    const std::optional<int> replacement = replace ? replace(op) : std::nullopt;
    images[number] = replacement ? *replacement : add(std::move(op));
  }
  std::vector<int> copies = ops;
  for (int& op : copies) op = images[op];
  return copies;
}

void TileCopier::copy_stores(const TileProgram& source, const Index& variables, const Index& values,
                             const Replace& replace, const Size& guard) {
  std::vector<int> stored;
  stored.reserve(source.stores.size());
  for (const TileStore& store : source.stores) stored.push_back(store.value);
  stored = copy(source, stored, variables, values, replace);
  for (size_t i = 0; i < stored.size(); ++i) {
    TileStore& store = into_.stores.emplace_back(source.stores[i]);
    store.index = substituted(std::move(store.index), variables, values);
    store.value = stored[i];
    store.guard = min(substitute(store.guard, variables, values), guard);
  }
}

TileProgram outline_of(TileProgram program) {
  program.ops.clear();
  program.stores.clear();
  return program;
}

TileProgram without_dead_ops(const TileProgram& program) {
  TileProgram live = outline_of(program);
  TileCopier(live).copy_stores(program);
  return live;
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
