#include "codegen/cuda/scan.h"

#include <algorithm>

#include "codegen/cuda/crossing.h"
#include "codegen/cuda/runs.h"
#include "codegen/lower/arithmetic.h"

namespace ingot::codegen::cuda {
namespace {

// Where no access goes along, the data goes straight between its deal and the runs.
bool loads_only_across(const TileProgram& program) {
  const auto is_load = [](const TileOp& op) { return op.kind == TileOp::Kind::Load && op.varies; };
  return std::ssize(loads_across(program)) == std::ranges::count_if(program.ops, is_load);
}

bool stores_only_across(const TileProgram& program) {
  return std::ranges::all_of(program.stores, [&](const TileStore& store) {
    return !store.varies || (program.ops[store.value].kind == TileOp::Kind::Scan && goes_across(program, store));
  });
}

}  // namespace

bool goes_straight_to_runs(const TileProgram& program) {
  const auto is_across = [&](const TileStore& store) { return goes_across(program, store); };
  const auto is_scanned = [&](const TileStore& store) { return program.ops[store.value].kind == TileOp::Kind::Scan; };
  // A store of anything else may have to load again.
  const bool loads_once = loads_only_across(program) && std::ranges::all_of(program.stores, is_scanned);
  return (loads_once || loads_across(program).empty()) &&
         (stores_only_across(program) || std::ranges::none_of(program.stores, is_across));
}

Scan::Scan(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks)
    : setting_(setting),
      layout_(layout),
      lanes_(lanes),
      chunks_(chunks),
      deal_of_loads_(layout.crosses && loads_only_across(program_) ? Deal::Across : Deal::Along),
      deal_of_stores_(layout.crosses && stores_only_across(program_) ? Deal::Across : Deal::Along) {}

void Scan::write(Block block, Registers& per_row) {
  constexpr scalar::Flags uniform{.is_uniform = true};
  KernelParameters& parameters = setting_.parameters;
  Builder& builder = parameters.builder();
  per_row.evaluate(pass_.per_row);
  if (layout_.is_on_chip) return write_short(per_row);
  if (layout_.is_long_scan) return write_long(block, per_row);
  const Accumulators carry(builder, {wide_.identity()}, "carry");
  const Expr splits = parameters.size(layout_.splits, "splits");
  const auto scan_chunk = [&](Expr start) {
    Registers along = chunks_.along(start, per_row);
    std::vector<State> run = scanned(chunks_.redeal(load(along, start), deal_of_loads_, Deal::Runs));
    const Lanes::Prefix prefix = lanes_.scan(reducer_, run.back());
    const State all = wide_.adopt(prefix.all);
    builder.when(splits > 1, [&] { carry.set({look_back_.total_before(block, all)}); }, {}, uniform);
    const State before = reducer_.combine(reducer_.adopt(carry.get()[0]), prefix.before);
    carry.add(wide_, [&](size_t) -> const State& { return all; });
    for (State& state : run) state = reducer_.combine(before, state);
    store(chunks_.redeal(std::move(run), Deal::Runs, deal_of_stores_), along, start);
  };
  chunks_.for_each_of_row(block.split, false, scan_chunk);
}

// With so few points, scanning each across the lanes is quicker than dealing out runs.
void Scan::write_short(const Registers& per_row) {
  Registers row = chunks_.along(setting_.parameters.size(0), per_row);
  row.evaluate(pass_.inputs);
  std::vector<State> states;
  State carry = reducer_.identity();
  for (int point = 0; point < row.size(); ++point) {
    const State own = reducer_.of(row, point);
    const Lanes::Prefix prefix = lanes_.scan(reducer_, own);
    states.push_back(reducer_.combine(reducer_.combine(carry, prefix.before), own));
    carry = reducer_.combine(carry, prefix.all);
  }
  row.set(pass_.accumulated[0], reducer_.results(states));
  row.store(pass_.stores, setting_.parameters.builder().truth(true));
}

void Scan::write_long(Block block, const Registers& per_row) {
  KernelParameters& parameters = setting_.parameters;
  const Runs runs(parameters, layout_, chunks_, reducer_.identity());
  const Expr step = parameters.size(layout_.row.chunk(), "row_step");
  Registers loaded = chunks_.along((block.split * step).named("start"), per_row);
  runs.write(deal_of_loads_, load(loaded, block.split * step));
  if (!layout_.scans_lines()) prefetch_after(block.split, per_row);
  const Lanes::Prefix prefix = lanes_.scan(reducer_, scanned(runs.read(Deal::Runs)).back());
  const State earlier = reducer_.adopt(look_back_.total_before(block, wide_.adopt(prefix.all)));
  const State before = reducer_.combine(earlier, prefix.before);
  std::vector<State> run = scanned(runs.read(Deal::Runs));
  for (State& state : run) state = reducer_.combine(before, state);
  runs.write(Deal::Runs, run);
  // Else the optimiser would keep each point's address and test in registers meanwhile.
  const Expr split = convert(prelude_call("opaque", {convert(block.split, DType::I32)}, DType::I32), step.dtype());
  Registers stored = chunks_.along((split * step).named("start"), per_row);
  store(runs.read(deal_of_stores_), stored, split * step);
}

// Blocks wait together for the earlier ones, and would leave memory idle. Those with lines gain nothing by it.
void Scan::prefetch_after(Expr split, const Registers& per_row) const {
  KernelParameters& parameters = setting_.parameters;
  constexpr int blocks_ahead = multiprocessors * 3 / 2;
  const Expr later = split + parameters.size(floor_divide(blocks_ahead, max(layout_.grid_chunks, 1)), "chunks_ahead");
  const auto ask = [&] { chunks_.prefetch(later * parameters.size(layout_.row.chunk(), "row_step"), per_row); };
  parameters.builder().when((later > split) & (later < parameters.size(layout_.splits, "splits")), ask);
}

std::vector<State> Scan::scanned(std::vector<State> run) const {
  for (size_t point = 1; point < run.size(); ++point) run[point] = reducer_.combine(run[point - 1], run[point]);
  return run;
}

std::vector<State> Scan::load(Registers& along, Expr start) {
  const bool is_across = deal_of_loads_ == Deal::Across;
  std::optional<Registers> across;
  is_across ? across.emplace(chunks_.across(start)).evaluate(pass_.inputs)
            : chunks_.evaluate(along, start, pass_.inputs);
  std::vector<State> states(along.size());
  for (int point = 0; point < along.size(); ++point) states[point] = reducer_.of(is_across ? *across : along, point);
  return states;
}

void Scan::store(const std::vector<State>& states, Registers& along, Expr start) {
  const std::vector<Number> results = reducer_.results(states);
  if (deal_of_stores_ == Deal::Along) {
    along.set(pass_.accumulated[0], results);
    return chunks_.store(along, start, pass_.stores);
  }
  Registers across = chunks_.across(start);
  across.set(pass_.accumulated[0], results);
  across.store(pass_.stores, start.builder().truth(true));
}

}  // namespace ingot::codegen::cuda
