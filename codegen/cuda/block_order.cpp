#include "codegen/cuda/block_order.h"

#include "codegen/lower/sizes.h"

namespace ingot::codegen::cuda {
namespace {

constexpr scalar::Flags uniform{.is_uniform = true};

Digits digits_of(Expr number, Expr base) {
  return {divide_nonnegative(scalar::Code::Divide, number, base),
          divide_nonnegative(scalar::Code::Remainder, number, base)};
}

Expr in_streams(Expr number, const KernelLayout& layout, KernelParameters& parameters) {
  Builder& builder = parameters.builder();
  const Expr streams = parameters.size(layout.streams, "streams");
  const scalar::Variable chunk = builder.variable("chunk", number);
  const auto take_turns = [&] {
    const auto [turn, stream] = parameters.digits(number, layout.streams, "streams");
    chunk.set(stream * parameters.size(ceil_divide(layout.grid_chunks, layout.streams), "stream_chunks") + turn);
    const Expr is_spare = chunk.get() >= parameters.size(layout.grid_chunks, "grid_chunks");
    builder.when(is_spare, [&] { builder.leave(); }, {}, uniform);
  };
  builder.when(streams > 1, take_turns, {}, uniform);
  return chunk.get();
}

// Each band of splits goes through the whole grid. The last may be narrower.
Block in_bands(Expr number, const KernelLayout& layout, KernelParameters& parameters) {
  const Expr width = parameters.size(layout.splits_abreast, "splits_abreast");
  const auto [band, in_band] = parameters.digits(number, layout.grid_chunks * layout.splits_abreast, "band_blocks");
  const Expr first = band * width;
  const auto [grid_chunk, member] =
      digits_of(in_band, minimum(parameters.size(layout.splits, "splits") - first, width));
  return {grid_chunk, first + member};
}

// Neighbouring blocks have neighbouring memory. In a scan they have different rows, and so wait less for each other.
Block in_order(Expr number, bool is_scan, const KernelLayout& layout, KernelParameters& parameters) {
  if (layout.is_in_teams) {
    const auto [team, member] = parameters.digits(number, layout.splits, "splits");
    return {team + parameters.size(layout.round * layout.teams, "first_team"), member};
  }
  if (layout.splits == 1 || (layout.row_is_fastest && !is_scan && !layout.is_second_leg)) {
    const auto [grid_chunk, split] = digits_of(number, parameters.size(layout.splits_in_round, "splits"));
    return {grid_chunk, split};
  }
  const auto [split, grid_chunk] = parameters.digits(number, layout.grid_chunks, "grid_chunks");
  return {grid_chunk, split};
}

}  // namespace

Block place_of_block(Expr number, const TileProgram& program, const KernelLayout& layout,
                     KernelParameters& parameters) {
  if (layout.is_in_parts) return {parameters.size(0), number.named("part")};
  if (layout.streams != 1) number = in_streams(number, layout, parameters);
  if (layout.is_reversed) number = parameters.size(layout.grid_chunks * layout.splits - 1, "last_number") - number;
  const Block block = layout.splits_abreast != 1
                          ? in_bands(number, layout, parameters)
                          : in_order(number, program.has(TileOp::Kind::Scan), layout, parameters);
  return {parameters.in_direction(block.grid_chunk, layout.grid_chunks).named("grid_chunk"),
          block.split.named("split")};
}

}  // namespace ingot::codegen::cuda
