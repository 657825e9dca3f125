#include "codegen/cuda/scan.h"

#include <algorithm>

#include "codegen/cuda/crossing.h"

namespace ingot::codegen::cuda {

Scan::Scan(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks)
    : setting_(setting), layout_(layout), lanes_(lanes), chunks_(chunks) {}

void Scan::write(Block block, Registers& per_row) {
  constexpr scalar::Flags uniform{.is_uniform = true};
  KernelParameters& parameters = setting_.parameters;
  Builder& builder = parameters.builder();
  per_row.evaluate(pass_.per_row);
  if (layout_.is_on_chip) return write_short(per_row);
  const Accumulators carry(builder, {wide_.identity()}, "carry");
  const Expr splits = parameters.size(layout_.splits, "splits");
  const auto scan_chunk = [&](Expr start) {
    Registers along = chunks_.along(start, per_row);
    std::vector<State> run = runs_from(along, start);
    for (size_t point = 1; point < run.size(); ++point) run[point] = reducer_.combine(run[point - 1], run[point]);
    const Lanes::Prefix prefix = lanes_.scan(reducer_, run.back());
    const State all = wide_.adopt(prefix.all);
    builder.when(splits > 1, [&] { carry.set({look_back_.total_before(block, all)}); }, {}, uniform);
    const State before = reducer_.combine(reducer_.adopt(carry.get()[0]), prefix.before);
    carry.add(wide_, [&](size_t) -> const State& { return all; });
    for (State& state : run) state = reducer_.combine(before, state);
    store(std::move(run), along, start);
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

// Where no access goes along, the data goes straight between its deal and the runs.
std::vector<State> Scan::runs_from(Registers& along, Expr start) {
  const auto is_load = [](const TileOp& op) { return op.kind == TileOp::Kind::Load && op.varies; };
  const bool is_across =
      layout_.crosses && std::ssize(loads_across(program_)) == std::ranges::count_if(program_.ops, is_load);
  std::optional<Registers> across;
  is_across ? across.emplace(chunks_.across(start)).evaluate(pass_.inputs)
            : chunks_.evaluate(along, start, pass_.inputs);
  std::vector<State> states(along.size());
  for (int point = 0; point < along.size(); ++point) states[point] = reducer_.of(is_across ? *across : along, point);
  return chunks_.redeal(states, is_across ? Deal::Across : Deal::Along, Deal::Runs);
}

void Scan::store(std::vector<State> runs, Registers& along, Expr start) {
  const bool is_across = layout_.crosses && std::ranges::all_of(pass_.stores, [&](const TileStore& store) {
                           return store.value == pass_.accumulated[0] && goes_across(program_, store);
                         });
  const std::vector<Number> results =
      reducer_.results(chunks_.redeal(std::move(runs), Deal::Runs, is_across ? Deal::Across : Deal::Along));
  if (!is_across) {
    along.set(pass_.accumulated[0], results);
    return chunks_.store(along, start, pass_.stores);
  }
  Registers across = chunks_.across(start);
  across.set(pass_.accumulated[0], results);
  across.store(pass_.stores, start.builder().truth(true));
}

}  // namespace ingot::codegen::cuda
