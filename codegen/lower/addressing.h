// From indices to offsets.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen {

// What a variant assumes of the parameters that are matrices or batches of them. But for Any, all else is dense.
enum class Strides : uint8_t {
  Dense,
  ColumnMajor,   // they lie transposed
  ChannelsLast,  // likewise, but those with four axes are images, and have the second innermost
  Pitched,       // their rows lie any distance apart, as in a slice of columns
  Any,
};

bool is_matrix_parameter(const Buffer& buffer);
bool gains_from_pitches(const TileProgram& program, std::span<const Buffer> buffers);
bool gains_from_column_major(const TileProgram& program, std::span<const Buffer> buffers);
bool gains_from_channels_last(const TileProgram& program, std::span<const Buffer> buffers);
// Whether an addressed program reads a matrix parameter along this axis, element by element.
bool reads_matrix_along(const TileProgram& program, std::span<const Buffer> buffers, const TileAxis& axis);
// The loads that differ at every point, and wait for no reduction.
std::vector<int> loads_for_each_point(const TileProgram& program);
// Those of them whose places no data decides.
std::vector<int> independent_loads_for_each_point(const TileProgram& program);
bool is_stored_for_each_point(const TileProgram& program, const TileStore& store);
// Those of such loads and stores, in an addressed program.
std::vector<Size> offsets_for_each_point(const TileProgram& program);
// Whether neighbouring points have neighbouring elements, but for where an index wraps or is clipped. Gathered indices
// may well be in order.
bool runs_along(const TileProgram& program, const Size& offset, const Size& axis);

// The program with each access's index replaced by its one offset, and with neighbouring axes merged wherever all
// accesses run through them as through one. Known strides add their conditions to `requirements`, and the others add to
// the index limits.
TileProgram addressed(TileProgram program, std::span<const Buffer> buffers, Strides strides,
                      Requirements& requirements);

// The coordinates of the point at this position of the axes, counted in row-major order.
std::vector<Expr> coordinates_at(Expr position, std::span<const TileAxis> axes, KernelParameters& parameters);

}  // namespace ingot::codegen
