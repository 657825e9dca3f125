#include "codegen/cuda/walk.h"

#include <algorithm>

#include "codegen/cuda/tallies.h"
#include "codegen/cuda/tuning.h"
#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

int room_down_columns(const TileProgram& program) {
  return bytes_for_walks / shelved_bytes(shelf_types(program)) / warp_size * warp_size;
}

}  // namespace

bool suits_walks(const TileProgram& program) {
  return !independent_loads_for_each_point(program).empty() && !program.scatters();
}

void lay_out_walks(const TileProgram& program, const Size& walks, KernelLayout& layout, Variant& variant) {
  constexpr int many_rows = 1 << 15;
  const Size grid = program.extent(Role::Grid);
  const Size row = program.extent(Role::Row);
  variant.requirements.at_most(warp_size, walks * layout.row.lanes);
  variant.requirements.at_most(many_rows * (1 - has_many_points(program)), grid);
  // Other variants have all of a shorter row in a thread's registers.
  variant.requirements.at_most(few_points + 1, row);
  layout.grid.lanes = variant.abbreviated("grid_lanes", max(min(walks, usual_threads), 1));
  layout.row.packets = layout.row.whole_packets = std::min(few_points, affordable_points(program));
  layout.has_tail = true;
  layout.most_threads = usual_threads;
  // A preface needs whole warps.
  variant.threads = ceil_divide(layout.grid.lanes * layout.row.lanes, warp_size) * warp_size;
}

void Walk::write(std::span<const RowPass> passes, const Chunks::TakeChunk& store) {
  for (const RowPass& pass : passes) {
    per_row_.evaluate(pass.per_row);
    const RowPass* next = &pass != &passes.back() ? &pass + 1 : nullptr;
    setting_.program.has(TileOp::Kind::Scan) ? scan(pass, store) : reduce(pass, next, store);
  }
  per_row_.store(final_stores(setting_.program), equal(lanes_.row_lane(), 0));
}

void Walk::go_along(const RowPass& pass, const Chunks::TakeChunk& add_up, const Chunks::TakeChunk& store) {
  chunks_.for_all_of_row(per_row_, [&](Registers& points, Expr start) {
    shelves_.recall(start, points);
    points.evaluate(pass.inputs);
    add_up(points, start);
    points.evaluate(results_of(pass));
    if (!pass.stores.empty()) store(points, start);
  });
}

void Walk::reduce(const RowPass& pass, const RowPass* next, const Chunks::TakeChunk& store) {
  const Tallies tallies(setting_, pass, 1);
  Shelves::Contents kept = shelves_.contents();
  const auto add_up = [&](const Registers& points, Expr start) {
    tallies.add(points);
    if (next != nullptr && !next->stores.empty()) kept = shelves_.keep_for(results_of(*next), start, points);
  };
  go_along(pass, add_up, store);
  shelves_.hold(std::move(kept));
  setting_.parameters.builder().when(lanes_.are_several(), [&] { tallies.reduce(lanes_); });
  tallies.finish(per_row_);
}

void Walk::scan(const RowPass& pass, const Chunks::TakeChunk& store) {
  const Reducer reducer(setting_, pass.accumulated[0]);
  const Accumulators running(setting_.parameters.builder(), {reducer.identity()}, "running");
  const auto add_up = [&](Registers& points, Expr) {
    std::vector<State> states;
    for (int point = 0; point < points.size(); ++point) {
      running.add(reducer, [&](size_t) { return reducer.of(points, point); });
      states.push_back(running.get()[0]);
    }
    points.set(pass.accumulated[0], reducer.results(states));
  };
  go_along(pass, add_up, store);
}

void lay_out_column_walks(const TileProgram& program, KernelLayout& layout, Variant& variant) {
  // Blocks with longer ones take too little of each line. Plain sums are soon as quick with several lanes.
  constexpr int longest = 24;
  constexpr int longest_plain_sum = 8;
  const bool only_sums = program.passes_over_row() == 1 && layout.passes[0].stores.empty();
  variant.requirements.at_most(program.extent(Role::Row), only_sums ? longest_plain_sum : longest);
  const Size warps = floor_divide(room_down_columns(program) / warp_size, max(program.extent(Role::Row), 1));
  lay_out_walks(program, warps * warp_size, layout, variant);
  variant.shared_bytes = bytes_for_walks;
}

void write_column_walk(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes,
                       const Chunks& chunks, Registers& per_row) {
  const Expr threads = setting.parameters.size(layout.grid.lanes, "grid_lanes");
  Shelves shelves(
      setting, shelf_types(setting.program), room_down_columns(setting.program), Shelves::Ends::Padded,
      [&](Expr start, const Registers&, int packet) { return (start + packet) * threads + lanes.thread(); });
  chunks.for_all_of_row(per_row, [&](const Registers& points, Expr start) { shelves.fetch(start, points); });
  shelves.await();
  Walk(setting, lanes, chunks, shelves, per_row).write(layout.passes, [&](Registers& points, Expr) {
    points.store(layout.passes.back().stores, threads.builder().truth(true));
  });
}

}  // namespace ingot::codegen::cuda
