#include "codegen/cuda/prefetch.h"

#include <algorithm>

#include "ir/index_map.h"

namespace ingot::codegen::cuda {

using Role = TileAxis::Role;

void prefetch_after(Expr grid_chunk, const Registers::Setting& setting, const KernelLayout& layout,
                    const Lanes& lanes) {
  if (layout.prefetched_chunk == 0) return;
  const TileProgram& program = setting.program;
  KernelParameters& parameters = setting.parameters;
  Builder& builder = parameters.builder();
  Index point = program.indices_with(Role::Grid);
  std::ranges::copy(program.indices_with(Role::Row), std::back_inserter(point));
  const Size dense = flatten(point, shape_of(point));
  const Expr chunk = (grid_chunk + parameters.size(layout.prefetched_chunk, "chunks_ahead")).named("later_chunk");
  const auto ask = [&] {
    const Expr step = parameters.size(layout.grid.chunk(), "grid_step");
    const Expr rows = minimum(step, parameters.size(program.extent(Role::Grid), "grid_size") - chunk * step);
    for (const TileOp& op : program.ops) {
      if (op.kind != TileOp::Kind::Load || op.index[0] != dense || op.guard != 0) continue;
      const Expr length = parameters.size(program.extent(Role::Row), "row_size") * part_count(op.dtype);
      builder.call("prefetch", {parameters.buffer(op.buffer), chunk * step * length, rows * length});
    }
  };
  const Expr exists = (chunk >= 0) & (chunk < parameters.size(layout.grid_chunks, "grid_chunks"));
  builder.when(equal(lanes.thread(), 0) & not_equal(chunk, grid_chunk) & exists, ask);
}

}  // namespace ingot::codegen::cuda
