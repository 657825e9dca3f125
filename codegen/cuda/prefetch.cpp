#include "codegen/cuda/prefetch.h"

#include <algorithm>

#include "ir/index_map.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

// How far apart the rows begin, for a load that goes through them in order.
std::optional<Size> pitch_of_whole_rows(const TileProgram& program, const TileOp& op) {
  if (op.kind != TileOp::Kind::Load || op.guard != 0) return std::nullopt;
  const Index grid = program.indices_with(Role::Grid);
  const Index row = program.indices_with(Role::Row);
  const Size pitch = grid.empty() ? 0 : stride_along(op.index[0], grid.back()).value_or(0);
  const bool is_in_order = op.index[0] == flatten(grid, shape_of(grid)) * pitch + flatten(row, shape_of(row));
  return is_in_order && pitch != 0 ? std::optional(pitch) : std::nullopt;
}

}  // namespace

void prefetch_after(Expr grid_chunk, const Registers::Setting& setting, const KernelLayout& layout,
                    const Lanes& lanes) {
  if (layout.prefetched_chunk == 0) return;
  const TileProgram& program = setting.program;
  KernelParameters& parameters = setting.parameters;
  Builder& builder = parameters.builder();
  const Size length = program.extent(Role::Row);
  const Expr chunk = (grid_chunk + parameters.size(layout.prefetched_chunk, "chunks_ahead")).named("later_chunk");
  const auto ask = [&] {
    const Expr step = parameters.size(layout.grid.chunk(), "grid_step");
    const Expr rows = minimum(step, parameters.size(program.extent(Role::Grid), "grid_size") - chunk * step);
    for (const TileOp& op : program.ops) {
      const std::optional<Size> pitch = pitch_of_whole_rows(program, op);
      if (!pitch) continue;
      const Expr parts = parameters.size(length, "row_size") * part_count(op.dtype);
      const Expr distance = parameters.size(*pitch) * part_count(op.dtype);
      const Expr without_gaps = *pitch == length ? rows : select(equal(distance, parts), rows, 1);
      builder.call("prefetch", {parameters.buffer(op.buffer), chunk * step * distance, without_gaps * parts});
    }
  };
  const Expr exists = (chunk >= 0) & (chunk < parameters.size(layout.grid_chunks, "grid_chunks"));
  builder.when(equal(lanes.thread(), 0) & not_equal(chunk, grid_chunk) & exists, ask);
}

}  // namespace ingot::codegen::cuda
