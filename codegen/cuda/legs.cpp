#include "codegen/cuda/legs.h"

#include <algorithm>

#include "codegen/cuda/tuning.h"
#include "codegen/lower/row_pass.h"
#include "ir/tile_copy.h"

namespace ingot::codegen::cuda {
namespace {

// A half is computed with more digits than it has in memory.
bool is_exact_in_memory(const TileProgram& program, int number) {
  const TileOp& op = program.ops[number];
  const bool is_extreme = op.kind == TileOp::Kind::Reduce && (op.op == Op::Maximum || op.op == Op::Minimum);
  return !is_half(op.dtype) || (is_extreme && program.ops[op.operands[0]].kind == TileOp::Kind::Load);
}

// The last values on the way to the stores along the row that come of reductions, and are the same all along the row.
std::vector<int> totals_for_stores(const TileProgram& program) {
  const auto is_total = [&](int number) {
    const TileOp& op = program.ops[number];
    const bool can_be_stored = op.kind != TileOp::Kind::Bind && is_exact_in_memory(program, number);
    return op.reduces() || (!op.varies && op.phase > 0 && can_be_stored);
  };
  std::set<int> stored;
  for (const TileStore& store : program.stores)
    if (store.varies) stored.insert(store.value);
  const std::set<int> sources = program.sources_of(stored, is_total);
  std::vector<int> totals;
  std::copy_if(sources.rbegin(), sources.rend(), std::back_inserter(totals), is_total);
  return totals;
}

}  // namespace

std::optional<Legs> Legs::of(const TileProgram& program, std::span<const Buffer> buffers) {
  if (program.has_tiles() || program.share.varies() || program.scatters()) return std::nullopt;
  const std::vector<RowPass> passes = merged_row_passes(program);
  if (passes.size() < 2 || !ends_in_independent_stores(program, passes)) return std::nullopt;
  const std::vector<int> totals = totals_for_stores(program);
  if (!std::ranges::all_of(totals, [&](int op) { return is_exact_in_memory(program, op); })) return std::nullopt;
  return Legs(program, totals, buffers);
}

Legs::Legs(const TileProgram& program, std::span<const int> totals, std::span<const Buffer> buffers)
    : reductions_(program),
      stores_(program),
      buffers_(buffers.begin(), buffers.end()),
      first_total_(static_cast<int>(buffers.size())) {
  reductions_.stores = final_stores(program);
  std::erase_if(stores_.stores, [](const TileStore& store) { return !store.varies; });
  for (const int op : totals) hand_over(op);
  reductions_ = without_dead_ops(reductions_);
  stores_ = without_dead_ops(stores_);
}

void Legs::hand_over(int op) {
  const Index grid = stores_.indices_with(TileAxis::Role::Grid);
  const DType dtype = stores_.ops[op].dtype;
  const int number = static_cast<int>(buffers_.size());
  buffers_.push_back({.name = text("totals{}", number - first_total_),
                      .dtype = dtype,
                      .shape = shape_of(grid),
                      .place = Place::Device,
                      .offset = bytes_of_totals_});
  bytes_of_totals_ = bytes_of_totals_ + ceil_divide(buffers_.back().bytes(), access_bytes) * access_bytes;
  reductions_.store(number, grid, op);
  stores_.ops[op] = {.kind = TileOp::Kind::Load, .dtype = dtype, .buffer = number, .index = grid};
}

void Legs::place_totals(Variant& leg) const {
  for (Argument& argument : leg.arguments)
    if (argument.kind == Argument::Kind::Buffer && argument.number >= first_total_)
      argument = {Argument::Kind::Scratch, argument.number, buffers_[argument.number].offset};
}

}  // namespace ingot::codegen::cuda
