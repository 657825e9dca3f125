#include "codegen/cuda/pieces.h"

#include <algorithm>

#include "codegen/cuda/tuning.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

constexpr int threads = 128;
constexpr int fewest_lanes = 8;  // of a piece

// Beyond its windows, a piece has room for a stretch. The weights of neighbouring pieces begin in different banks.
int margin_of(Overlap overlap) { return taps_in_a_stretch + (overlap == Overlap::SameTap ? few_points : 0); }

int held_bytes(const TileOp& op) { return byte_size(held_dtype(op.dtype)) * part_count(op.dtype); }

int shared_bytes_for(const TileProgram& program, const KernelLayout& layout) {
  int most = 0;
  for (const RowPass& pass : layout.passes) {
    int bytes = 0;
    for (const auto& [overlap, ops] : Overlaps(program, pass).values)
      for (const int op : ops) bytes += places_of_a_block(overlap, layout) * held_bytes(program.ops[op]);
    most = std::max(most, bytes);
  }
  for (const TileStore& store : program.stores)
    most = std::max(most, threads * layout.grid.width * held_bytes(program.ops[store.value]));
  return most;
}

// It is odd, so that the runs of a warp begin in different banks.
int windows_in_a_run(const TileProgram& program, int affordable) {
  constexpr int longest = 9;
  constexpr int bytes_in_registers = 160;  // for a stretch's totals and those before it
  int bytes = 1;
  for (const TileOp& op : program.ops) bytes += op.reduces() ? 2 * std::max(held_bytes(op), 4) : 0;
  return (std::clamp(std::min(bytes_in_registers / bytes, affordable / few_points), 1, longest) - 1) | 1;
}

// Of the axes with this role, but for the last.
Size outer_extent(const TileProgram& program, Role role) {
  const Index axes = program.indices_with(role);
  return product(shape_of({axes.begin(), axes.end() - 1}));
}

// A line has several pieces, so that the last leaves few lanes idle. Where even one would, the windows must be long.
void choose_lanes(const TileProgram& program, KernelLayout& layout, Variant& variant) {
  constexpr int pieces_wanted = 8;
  constexpr int many_taps = 32;
  const int run = layout.grid.width;
  const Size line = program.axes.back().extent();
  const PowerOfTwo lanes =
      variant.power_of_two("lanes", min(max(ceil_divide(line, pieces_wanted * run), fewest_lanes), warp_size));
  layout.grid.lanes = lanes.value;
  layout.grid.log2_lanes = lanes.exponent;
  const int most_of_a_piece = fewest_lanes * run * 2 / 3;
  variant.requirements.at_most(max(most_of_a_piece * is_negative(program.extent(Role::Row) - many_taps), fewest_lanes),
                               line);
}

void choose_blocks(const TileProgram& program, KernelLayout& layout, Variant& variant) {
  constexpr int enough_blocks = 512;
  constexpr int fewest_trips = 2;  // of a split
  const Size pieces = all_pieces(program, layout);
  const Size stretches = all_stretches(program);
  const Size room = floor_divide(threads, layout.grid.lanes);
  const Size are_few = is_negative(pieces - enough_blocks * min(stretches - 1, room));
  const PowerOfTwo lanes = variant.power_of_two("row_lanes", max(are_few * room, 1));
  layout.row.lanes = lanes.value;
  layout.row.log2_lanes = lanes.exponent;
  layout.grid_chunks = variant.abbreviated("grid_chunks", ceil_divide(pieces, max(floor_divide(room, lanes.value), 1)));
  const Size splits =
      min(floor_divide(2 * enough_blocks, max(pieces, 1)), floor_divide(stretches, fewest_trips * lanes.value));
  if (layout.passes.size() == 1)
    layout.splits_in_round = layout.splits = variant.abbreviated("splits", max(are_few * splits, 1));
  else  // other variants can split the windows between their passes
    variant.requirements.at_most(is_negative(1 - stretches) * multiprocessors, layout.grid_chunks);
  variant.blocks = layout.grid_chunks * layout.splits;
}

}  // namespace

void lay_out_pieces(const TileProgram& program, KernelLayout& layout, Variant& variant) {
  constexpr int most_taps_together = 8;
  constexpr int most_shared_bytes = 48 << 10;
  const int affordable = affordable_points(program, static_cast<int>(layout.passes.size()));
  layout.grid.width = windows_in_a_run(program, affordable);
  while (layout.grid.width > 1 && shared_bytes_for(program, layout) > most_shared_bytes) layout.grid.width -= 2;
  choose_lanes(program, layout, variant);
  layout.row.packets = std::clamp(affordable / (4 * most_taps_together), 1, most_taps_together);
  layout.predicates_stores = true;
  variant.threads = layout.most_threads = threads;
  choose_blocks(program, layout, variant);
  variant.shared_bytes = shared_bytes_for(program, layout);
  variant.requirements.at_most(variant.shared_bytes, most_shared_bytes);
}

Size pieces_in_a_line(const TileProgram& program, const KernelLayout& layout) {
  return max(ceil_divide(program.axes.back().extent(), layout.grid.chunk()), 1);
}

Size all_pieces(const TileProgram& program, const KernelLayout& layout) {
  return outer_extent(program, Role::Grid) * pieces_in_a_line(program, layout);
}

Size all_stretches(const TileProgram& program) {
  return outer_extent(program, Role::Row) *
         ceil_divide(program.axes_with(Role::Row).back().extent(), taps_in_a_stretch);
}

Size places_of_a_piece(Overlap overlap, const KernelLayout& layout) {
  return (overlap == Overlap::SameTap ? 0 : layout.grid.chunk()) + margin_of(overlap);
}

int places_of_a_block(Overlap overlap, const KernelLayout& layout) {
  return (overlap == Overlap::SameTap ? 0 : threads * layout.grid.width) + threads / fewest_lanes * margin_of(overlap);
}

}  // namespace ingot::codegen::cuda
