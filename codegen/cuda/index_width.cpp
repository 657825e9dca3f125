#include "codegen/cuda/index_width.h"

#include <algorithm>

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

// Leaves room for the positions beyond the end that the last block and trip compute.
constexpr int64_t largest_narrow_index = (int64_t{1} << 31) - (int64_t{1} << 26);

// The points that a kernel counts through. A map may count its lines along the last axis, and the points of each.
std::vector<Size> counts_of(const TileProgram& program, IndexWidth width) {
  if (width == IndexWidth::Narrow || !program.axes_with(Role::Row).empty())
    return {program.extent(Role::Grid), program.extent(Role::Row)};
  return {program.extent_before_last(), program.axes.back().extent()};
}

bool gains_from_narrow_axes(const TileProgram& program, Tier tier) {
  if (program.axes.size() < 2 || program.axes_with(Role::Grid).empty()) return false;
  // A thread that goes down single columns has a wide offset for each point anyway, and only more conversions.
  if (!is_vector(tier) && !program.axes_with(Role::Row).empty() && program.axes.back().role != Role::Row) return false;
  const auto is_too_large = [](const Size& size) { return size.bounds().low > largest_narrow_index; };
  const auto spans_axes = [&](const Size& limit) { return degree(limit) > 1 || is_too_large(limit); };
  return std::ranges::none_of(program.index_limits, spans_axes) &&
         std::ranges::none_of(counts_of(program, IndexWidth::WideOffsets), is_too_large);
}

}  // namespace

IndexWidth index_width(const TileProgram& program, Tier tier) {
  if (!has_wide_offsets(tier)) return IndexWidth::Narrow;
  return tier != Tier::General && gains_from_narrow_axes(program, tier) ? IndexWidth::WideOffsets : IndexWidth::Wide;
}

void require_indices_to_fit(const TileProgram& program, std::span<const Buffer> buffers, IndexWidth width,
                            Requirements& requirements) {
  if (width == IndexWidth::Wide) return;
  const auto limit = [&](const Size& size) { requirements.at_most(size, largest_narrow_index); };
  const auto limit_buffer = [&](const Buffer& buffer) {
    if (width == IndexWidth::Narrow)
      limit(product(buffer.shape) * part_count(buffer.dtype));
    else
      std::ranges::for_each(buffer.shape, limit);
  };
  std::ranges::for_each(program.index_limits, limit);
  std::ranges::for_each(counts_of(program, width), limit);
  for (const TileOp& op : program.ops)
    if (op.kind == TileOp::Kind::Load) limit_buffer(buffers[op.buffer]);
  for (const TileStore& store : program.stores) limit_buffer(buffers[store.buffer]);
}

// A size that the kernel is given may be as large as an `int` parameter likes, as in x[::k].
void require_arguments_to_fit(Variant& variant, IndexWidth width) {
  if (width == IndexWidth::Wide) return;
  for (const Argument& argument : variant.arguments) {
    // What differs between rounds counts blocks, and is not known when the variant is chosen.
    if (argument.kind != Argument::Kind::Size || depends_on(argument.size, Variant::round_variable())) continue;
    variant.requirements.at_most(argument.size, largest_narrow_index);
    variant.requirements.at_most(-argument.size, largest_narrow_index);
  }
}

}  // namespace ingot::codegen::cuda
