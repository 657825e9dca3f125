#include "codegen/cuda/tier_order.h"

#include <algorithm>

#include "codegen/cuda/bins.h"
#include "codegen/cuda/pairs.h"
#include "codegen/cuda/tuning.h"
#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

// Those that nearly all calls take.
std::vector<Tier> usual_tiers(const TileProgram& program) {
  const bool row_is_fastest = program.axes.back().role == Role::Row;
  if (program.has(TileOp::Kind::Scan) && row_is_fastest) return {Tier::ShortRows, Tier::Vector, Tier::Scalar};
  if (program.has(TileOp::Kind::Scan) || program.trip.varies()) return {Tier::Scalar};
  // Atomic additions are quickest where a warp's lie side by side.
  if (program.scatters())
    return suits_bins(program) ? std::vector{Tier::Binned, Tier::Scalar} : std::vector{Tier::Scalar};
  if (program.share.varies()) return {Tier::ShortRows, Tier::VectorOnChip, Tier::ScalarOnChip};
  // A strip keeps as many loads in flight as a wide access does, and both at once take too many registers. A table's
  // strips are there for their arithmetic.
  if (std::ranges::any_of(program.axes, &TileAxis::has_several_strips) && !is_table_of_pairs(program))
    return {Tier::Scalar};
  if (program.passes_over_row() > 1 && row_is_fastest)
    return {Tier::ShortRows, Tier::VectorOnChip, Tier::ScalarOnChip, Tier::Vector};
  if (program.passes_over_row() > 1) return {Tier::VectorOnChip, Tier::Vector, Tier::Scalar};
  return {Tier::Vector, Tier::Scalar};
}

// That is, before those that would otherwise take its calls. Without any of them, it is left out.
void put_before(std::vector<Tier>& tiers, std::initializer_list<Tier> others, Tier tier) {
  if (const auto other = std::ranges::find_first_of(tiers, others); other != tiers.end()) tiers.insert(other, tier);
}

void add_short_tiers(std::vector<Tier>& tiers, const TileProgram& program) {
  put_before(tiers, {Tier::ColumnMajorOnChip, Tier::ColumnMajorLongScan, Tier::ColumnMajor},
             Tier::ColumnMajorShortRows);
  // Plain sums are as quick without it, and columns that would be read twice are better on chip.
  const bool reads_once_for_two_passes = program.passes_over_row() > 1 && merged_row_passes(program).size() == 1;
  if (program.axes.back().role != Role::Row && (program.has(TileOp::Kind::Scan) || reads_once_for_two_passes))
    put_before(tiers, {Tier::ShortRows}, Tier::ShortColumns);
}

void add_long_tiers(std::vector<Tier>& tiers, const TileProgram& program, Effort effort) {
  const bool is_scan = program.has(TileOp::Kind::Scan);
  const bool row_is_fastest = program.axes.back().role == Role::Row;
  if (is_scan && (row_is_fastest || effort == Effort::Most))
    put_before(tiers, {Tier::Vector, Tier::Scalar}, Tier::LongScan);
  if (effort != Effort::Most) return;
  if (is_scan) {
    put_before(tiers, {Tier::Crossing}, Tier::CrossingLongScan);
    put_before(tiers, {Tier::ColumnMajor}, Tier::ColumnMajorLongScan);
    if (!row_is_fastest) put_before(tiers, {Tier::Large}, Tier::LargeLongScan);
  } else if (program.passes_over_row() > 1) {
    put_before(tiers, {row_is_fastest ? Tier::Vector : Tier::VectorOnChip}, Tier::VectorInTeams);
    if (row_is_fastest) put_before(tiers, {Tier::Vector}, Tier::ScalarInTeams);
  }
}

}  // namespace

std::vector<Tier> tiers_for(const TileProgram& program, std::span<const Buffer> buffers, Effort effort) {
  if (effort == Effort::Least || (program.axes.empty() && !program.has_tiles())) return {Tier::General};
  if (program.has_tiles() && effort >= Effort::Full && !program.extent(Role::Grid).constant())
    return {Tier::FewColumns, Tier::Vector, Tier::General};
  if (program.has_tiles()) return {Tier::Vector, Tier::General};
  std::vector<Tier> tiers = usual_tiers(program);
  if (program.share.varies()) {
    if (effort >= Effort::Full && gains_from_column_major(program, buffers)) tiers.push_back(Tier::ColumnMajorOnChip);
    return tiers;
  }
  if (effort == Effort::Sparing)
    return {Tier::Crossing, std::ranges::count(tiers, Tier::Vector) > 0 ? Tier::Vector : Tier::Scalar, Tier::General};
  if (program.part.varies()) tiers.insert(tiers.begin(), {Tier::VectorInParts, Tier::ScalarInParts});
  tiers.insert(tiers.begin(), Tier::Crossing);
  // Along a single axis, the general variant is nearly as quick as the scalar one.
  if (effort == Effort::Dense && program.axes.size() == 1 && std::ranges::count(tiers, Tier::Vector) > 0)
    std::erase(tiers, Tier::Scalar);
  if (effort >= Effort::Full && !program.trip.varies()) {
    if (program.passes_over_row() > 0 && std::ranges::count(tiers, Tier::ShortRows) == 0)
      tiers.insert(tiers.end() - 1, Tier::ShortRows);
    if (std::ranges::count(tiers, Tier::VectorOnChip) > std::ranges::count(tiers, Tier::ScalarOnChip))
      tiers.insert(tiers.end() - 1, Tier::ScalarOnChip);
    const bool would_read_twice = merged_row_passes(program).size() > 1;
    if (would_read_twice && program.axes.back().role == Role::Row && holds_one_word(program))
      tiers.insert(tiers.end() - 1, Tier::LongOnChip);
    if (tiers.back() != Tier::Scalar) tiers.push_back(Tier::Scalar);
    if (would_read_twice) tiers.insert(tiers.begin(), Tier::CrossingOnChip);
    if (gains_from_column_major(program, buffers)) {
      if (would_read_twice) tiers.push_back(Tier::ColumnMajorOnChip);
      tiers.push_back(Tier::ColumnMajor);
    }
    if (std::ranges::count(tiers, Tier::Vector) > 0 && !program.has(TileOp::Kind::Scan))
      tiers.push_back(Tier::LargeVector);
    tiers.push_back(Tier::Large);
    add_long_tiers(tiers, program, effort);
    if (effort == Effort::Most) add_short_tiers(tiers, program);
  }
  tiers.push_back(Tier::General);
  return tiers;
}

}  // namespace ingot::codegen::cuda
