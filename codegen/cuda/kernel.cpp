#include "codegen/cuda/kernel.h"

#include <algorithm>

#include "codegen/cuda/barriers.h"
#include "codegen/cuda/crossing.h"
#include "codegen/cuda/index_width.h"
#include "codegen/cuda/pairs.h"
#include "codegen/cuda/rows.h"
#include "codegen/cuda/scan.h"
#include "codegen/cuda/teams.h"
#include "codegen/cuda/tiles/writer.h"
#include "codegen/cuda/tuning.h"
#include "codegen/lower/addressing.h"
#include "ir/tile_copy.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

// With a shorter row most of a crossing thread's points would not exist, and the cache does better.
constexpr int64_t shortest_crossed_row = 12;

// Those that nearly all calls take.
std::vector<Tier> usual_tiers(const TileProgram& program) {
  const bool row_is_fastest = program.axes.back().role == Role::Row;
  if (program.has(TileOp::Kind::Scan) && row_is_fastest) return {Tier::ShortRows, Tier::Vector, Tier::Scalar};
  if (program.has(TileOp::Kind::Scan) || program.trip.varies()) return {Tier::Scalar};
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

// Puts the variants for long rows before those that would otherwise take them.
void add_long_tiers(std::vector<Tier>& tiers, const TileProgram& program, Effort effort) {
  const auto put_before = [&](std::initializer_list<Tier> others, Tier tier) {
    if (const auto other = std::ranges::find_first_of(tiers, others); other != tiers.end()) tiers.insert(other, tier);
  };
  const bool is_scan = program.has(TileOp::Kind::Scan);
  const bool row_is_fastest = program.axes.back().role == Role::Row;
  if (is_scan && (row_is_fastest || effort == Effort::Most)) put_before({Tier::Vector, Tier::Scalar}, Tier::LongScan);
  if (effort != Effort::Most) return;
  if (is_scan) {
    put_before({Tier::Crossing}, Tier::CrossingLongScan);
    put_before({Tier::ColumnMajor}, Tier::ColumnMajorLongScan);
    if (!row_is_fastest) put_before({Tier::Large}, Tier::LargeLongScan);
  } else if (program.passes_over_row() > 1) {
    put_before({Tier::Vector}, Tier::VectorInTeams);
    if (row_is_fastest) put_before({Tier::Vector}, Tier::ScalarInTeams);
  }
}

// In the order in which a call tries them.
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
  }
  tiers.push_back(Tier::General);
  return tiers;
}

struct Arranged {
  TileProgram program;
  bool crosses = false;
};

// Nothing, if the tier does not suit the program.
std::optional<Arranged> arranged(const TileProgram& program, const TileProgram& unrolled,
                                 std::span<const Buffer> buffers, Tier tier, Requirements& requirements) {
  const Strides strides = tier == Tier::General   ? Strides::Any
                          : is_column_major(tier) ? Strides::ColumnMajor
                                                  : Strides::Dense;
  const auto flattened = [&](const TileProgram& source) {
    TileProgram flat = addressed(source, buffers, strides, requirements);
    if (!flat.has_tiles()) order_axes(flat);
    return flat;
  };
  if (tier == Tier::General) return Arranged{flattened(program)};
  if (is_in_teams(tier)) {
    TileProgram flat = flattened(unrolled);
    return suits_teams(flat) ? std::optional(Arranged{flat}) : std::nullopt;
  }
  if (tier > Tier::Crossing && tier <= Tier::Scalar) return Arranged{flattened(unrolled)};
  TileProgram flat = flattened(program);
  // So much arithmetic hides even loads that go across, and turning them would unroll it many times.
  if (affordable_points(flat) < 4) return std::nullopt;
  if (std::optional<TileProgram> crossing = arranged_for_crossing(flat)) {
    if (tier == Tier::LargeVector || (is_long_scan(tier) && !goes_straight_to_runs(*crossing))) return std::nullopt;
    if (!is_column_major(tier) || program.share.varies())
      requirements.at_most(shortest_crossed_row, crossing->extent(Role::Row));
    return Arranged{*crossing, true};
  }
  // Along a single axis, single elements are as quick.
  if (tier == Tier::LargeVector && flat.axes.size() < 2) return std::nullopt;
  if (has_wide_offsets(tier)) return Arranged{flattened(unrolled)};
  if (is_column_major(tier) && reads_matrix_along(flat, buffers, flat.axes.back())) return Arranged{flat};
  return std::nullopt;
}

}  // namespace

std::vector<Variant> lower_kernel(scalar::Module& module, const std::string& name, const TileProgram& program,
                                  std::optional<TileProgram> preface, std::span<const Buffer> buffers, Effort effort) {
  const TileProgram unrolled = with_strips_unrolled(program);
  Requirements none;  // since it accesses only numbers and temporaries
  if (preface) preface = addressed(*std::move(preface), buffers, Strides::Any, none);
  const TileProgram* first = preface ? &*preface : nullptr;
  std::vector<Variant> variants;
  for (const Tier tier : tiers_for(program, buffers, effort)) {
    const bool is_general = tier == Tier::General;
    Variant variant;
    std::optional<Arranged> suited = arranged(program, unrolled, buffers, tier, variant.requirements);
    if (!suited) continue;
    TileProgram& flat = suited->program;
    const IndexWidth width = index_width(flat, tier);
    require_indices_to_fit(flat, buffers, width, variant.requirements);
    const KernelLayout layout =
        flat.has_tiles() ? KernelLayout() : choose_layout(flat, buffers, tier, suited->crosses, variant);
    std::optional<Geometry> geometry;
    if (flat.has_tiles()) geometry = choose_geometry(flat, buffers, is_general);
    if (geometry && tier == Tier::FewColumns) {
      geometry = for_few_columns(*geometry, flat);
      if (!geometry) continue;
      variant.requirements.at_most(flat.extent(Role::Grid), few_tile_blocks * geometry->members);
    }
    const auto is_always_preferred = [&](const Variant& faster) {
      return faster.requirements.follows_from(variant.requirements);
    };
    if (variant.requirements.is_impossible() || std::ranges::any_of(variants, is_always_preferred)) continue;

    scalar::Function& function =
        module.add_function(text("{}_{}", name, name_of(tier)), scalar::Function::Kind::CudaKernel);
    // Blocks that start early crowd onto whichever multiprocessors are free first, which is dear if they run for long.
    variant.starts_early = !program.has_tiles() && !program.trip.varies();
    if (geometry)
      write_tiles(module, function, variant, flat, first, buffers, *geometry, !is_general);
    else
      write_rows(function, variant, flat, first, buffers, layout, tier, width);
    remove_dead_code(function);
    place_barriers(function);
    if (variant.starts_early) await_earlier_kernels(function);
    variant.adopt(function);
    variant.number = std::ssize(module.functions) - 1;
    require_arguments_to_fit(variant, width);
    // Only writing it shows whether its constants fit.
    if (variant.requirements.is_impossible())
      module.functions.pop_back();
    else
      variants.push_back(std::move(variant));
  }
  return variants;
}

}  // namespace ingot::codegen::cuda
