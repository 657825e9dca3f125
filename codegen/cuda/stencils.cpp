#include "codegen/cuda/stencils.h"

#include <algorithm>

#include "codegen/cuda/tuning.h"
#include "codegen/lower/addressing.h"
#include "ir/strips.h"

namespace ingot::codegen::cuda {
namespace {

constexpr int usual_strip = 4;

// A reduction of all points gains only where many single loads would bind it by instructions.
bool suits_strips(const TileProgram& program, Tier tier) {
  if (program.axes.size() < 2 || !can_have_strips(program) || program.trip.varies() ||
      loads_for_each_point(program).empty())
    return false;
  return program.passes_over_row() == 0 ||
         (!is_vector(tier) && program.axes_with(TileAxis::Role::Grid).empty() &&
          !program.has(TileOp::Kind::ArgReduce) && std::ssize(loads_for_each_point(program)) > few_points);
}

// With wide accesses a thread has 16 points at most, since more take too many registers.
int longest_strip(const TileProgram& program, Tier tier) {
  int widest = 1;
  for (const int op : loads_for_each_point(program)) widest = std::max(widest, byte_size(program.ops[op].dtype));
  return is_vector(tier) ? widest : usual_strip;
}

}  // namespace

std::optional<TileProgram> in_strips(TileProgram program, Tier tier, Requirements& requirements) {
  if (!suits_strips(program, tier)) return std::nullopt;
  const auto outer = std::span(program.axes).first(program.axes.size() - 1);
  const int longest = longest_strip(program, tier);
  // Those that fusion chose save work too, and so pay sooner.
  if (const auto own = std::ranges::find_if(outer, &TileAxis::has_several_strips); own != outer.end()) {
    constexpr int many_points = 1 << 19;
    requirements.at_most(many_points, program.extent(TileAxis::Role::Grid));
    own->strip = std::min(own->strip, longest);
    return is_vector(tier) ? std::optional(program) : std::nullopt;
  }
  const auto axis =
      std::ranges::find_if(outer, [&](const TileAxis& one) { return count_shifted_loads(program, one.index) > 0; });
  if (axis == outer.end() || has_strips(program) || longest == 1 ||
      program.ops.size() * usual_strip > most_unrolled_ops)
    return std::nullopt;
  axis->strip = std::min(usual_strip, longest);
  requirements.equal(has_many_points(program), 1);
  requirements.at_most(usual_strip - 1, axis->extent());
  // With fewer points in a row, a warp would store parts of sectors.
  Size row = 1;
  for (const TileAxis& later : std::span(program.axes).subspan(axis - outer.begin() + 1)) row = row * later.extent();
  requirements.at_most(warp_size, row);
  return program;
}

}  // namespace ingot::codegen::cuda
