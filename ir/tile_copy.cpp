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
  if (op.kind == Kind::Bind && !op.is_probe()) return {op.kind, op.dtype, op.operands, op.op, 0, shape_of(op.index), 0};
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

std::vector<int> TileCopier::copy(const TileProgram& source, const std::vector<int>& ops, Index variables, Index values,
                                  const Replace& replace) {
  const std::vector<bool> is_needed = needed_for(source, ops);
  std::vector<int> images(source.ops.size());
  for (size_t number = 0; number < source.ops.size(); ++number) {
    if (!is_needed[number]) continue;
    TileOp op = source.ops[number];
    for (int& operand : op.operands) operand = images[operand];
    op.index = substituted(std::move(op.index), variables, values);
    op.guard = substitute(op.guard, variables, values);
    op.phase = 0;
    // Each copy of a Bind has a variable of its own.
    if (op.kind == Kind::Bind) {
      variables.push_back(source.ops[number].index[0]);
      op.index = {into_.next_bound_variable(shape_of(op.index)[0])};
      images[number] = add(std::move(op));
      values.push_back(into_.ops[images[number]].index[0]);
      continue;
    }
    const std::optional<int> replacement = replace ? replace(op) : std::nullopt;
    images[number] = replacement ? *replacement : add(std::move(op));
  }
  std::vector<int> copies = ops;
  for (int& op : copies) op = images[op];
  return copies;
}

void TileCopier::copy_stores(const TileProgram& source, const Index& variables, const Index& values,
                             const Replace& replace, const Size& guard) {
  if (source.scatters()) bug("a scatter cannot be copied");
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

}  // namespace ingot
