#include "codegen/cuda/tier_order.h"

#include <algorithm>
#include <cstring>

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
  // A strip keeps as many loads in flight as a wide access does, and only large tensors gain from both. A table's
  // strips are there for their arithmetic.
  if (std::ranges::any_of(program.axes, &TileAxis::has_several_strips) && !loads_for_each_point(program).empty())
    return {Tier::Scalar};
  if (program.passes_over_row() > 1 && row_is_fastest)
    return {Tier::ShortRows, Tier::VectorOnChip, Tier::ScalarOnChip, Tier::Vector};
  if (program.passes_over_row() > 1) return {Tier::VectorOnChip, Tier::Vector, Tier::Scalar};
  if (has_sliding_rows(program)) return {Tier::Sliding, Tier::Scalar};
  return {Tier::Vector, Tier::Scalar};
}

bool suits_pieces(const TileProgram& program) {
  return has_sliding_rows(program) && !program.trip.varies() && !program.scatters() &&
         !program.has(TileOp::Kind::Search) && std::ranges::none_of(program.axes, &TileAxis::has_several_strips);
}

// That is, before those that would otherwise take its calls. Without any of them, it is left out.
void put_before(std::vector<Tier>& tiers, std::initializer_list<Tier> others, Tier tier) {
  if (const auto other = std::ranges::find_first_of(tiers, others); other != tiers.end()) tiers.insert(other, tier);
}

bool would_read_twice(const TileProgram& program) { return merged_row_passes(program).size() > 1; }

void add_short_rows(std::vector<Tier>& tiers, const TileProgram& program) {
  if (program.passes_over_row() > 0 && std::ranges::count(tiers, Tier::ShortRows) == 0)
    tiers.insert(tiers.end() - 1, Tier::ShortRows);
}

void add_walks(std::vector<Tier>& tiers, const TileProgram& program) {
  if (program.passes_over_row() == 0) return;
  if (program.axes.back().role != Role::Row)
    put_before(tiers, {Tier::ShortRows, Tier::ScalarOnChip}, Tier::ShortColumns);
  put_before(tiers, {Tier::ShortColumns, Tier::ShortRows, Tier::VectorOnChip, Tier::Vector}, Tier::InSlabs);
}

void add_rows_on_chip(std::vector<Tier>& tiers, const TileProgram& program) {
  if (std::ranges::count(tiers, Tier::VectorOnChip) > std::ranges::count(tiers, Tier::ScalarOnChip))
    tiers.insert(tiers.end() - 1, Tier::ScalarOnChip);
  if (!would_read_twice(program)) return;
  if (program.axes.back().role == Role::Row && holds_one_word(program)) tiers.insert(tiers.end() - 1, Tier::LongOnChip);
  tiers.insert(tiers.begin(), Tier::CrossingOnChip);
}

void add_long_rows(std::vector<Tier>& tiers, const TileProgram& program) {
  const bool row_is_fastest = program.axes.back().role == Role::Row;
  if (program.has(TileOp::Kind::Scan)) {
    put_before(tiers, {Tier::Vector, Tier::Scalar}, Tier::LongScan);
    put_before(tiers, {Tier::Crossing}, Tier::CrossingLongScan);
    if (!row_is_fastest) put_before(tiers, {Tier::LongScan}, Tier::LongScanInLines);
  } else if (program.passes_over_row() > 1) {
    put_before(tiers, {row_is_fastest ? Tier::Vector : Tier::VectorOnChip}, Tier::VectorInTeams);
    if (row_is_fastest) put_before(tiers, {Tier::Vector}, Tier::ScalarInTeams);
  }
}

void add_layouts(std::vector<Tier>& tiers, const TileProgram& program, std::span<const Buffer> buffers, Effort effort) {
  const bool is_scan = program.has(TileOp::Kind::Scan);
  if (gains_from_column_major(program, buffers)) {
    if (effort >= Effort::Most) tiers.push_back(Tier::ColumnMajorShortRows);
    if (would_read_twice(program)) tiers.push_back(Tier::ColumnMajorOnChip);
    if (effort >= Effort::Most && is_scan) tiers.push_back(Tier::ColumnMajorLongScan);
    tiers.push_back(Tier::ColumnMajor);
  }
  if (std::ranges::count(tiers, Tier::Vector) > 0 && !is_scan) tiers.push_back(Tier::LargeVector);
  if (effort >= Effort::Most && is_scan && program.axes.back().role != Role::Row) tiers.push_back(Tier::LargeLongScan);
  tiers.push_back(Tier::Large);
}

std::vector<Tier> tiers_for(const TileProgram& program, std::span<const Buffer> buffers, Effort effort) {
  if (effort == Effort::Least || (program.axes.empty() && !program.has_tiles())) return {Tier::General};
  if (program.has_tiles() && effort >= Effort::Shapes && !program.extent(Role::Grid).constant())
    return {Tier::FewColumns, Tier::Vector, Tier::General};
  if (program.has_tiles()) return {Tier::Vector, Tier::General};
  std::vector<Tier> tiers = usual_tiers(program);
  if (program.share.varies()) {
    if (effort >= Effort::Shapes) add_walks(tiers, program);
    if (effort >= Effort::Most && gains_from_column_major(program, buffers))
      tiers.push_back(Tier::ColumnMajorShortRows);
    if (effort >= Effort::Layouts && gains_from_column_major(program, buffers))
      tiers.push_back(Tier::ColumnMajorOnChip);
    return tiers;
  }
  if (effort == Effort::Sparing)
    return {Tier::Crossing, std::ranges::count(tiers, Tier::Vector) > 0 ? Tier::Vector : Tier::Scalar, Tier::General};
  if (suits_pieces(program)) tiers.insert(tiers.begin(), Tier::InPieces);
  if (program.part.varies()) tiers.insert(tiers.begin(), {Tier::VectorInParts, Tier::ScalarInParts});
  tiers.insert(tiers.begin(), Tier::Crossing);
  // Along a single axis, the general variant is nearly as quick as the scalar one.
  if (effort == Effort::Dense && program.axes.size() == 1 && std::ranges::count(tiers, Tier::Vector) > 0)
    std::erase(tiers, Tier::Scalar);
  if (effort >= Effort::Shapes && !program.trip.varies()) {
    if (program.axes.size() > 2 && program.axes_with(Role::Row).empty())
      put_before(tiers, {Tier::Crossing}, Tier::CrossingTwoAxes);
    add_short_rows(tiers, program);
    add_rows_on_chip(tiers, program);
    if (tiers.back() != Tier::Scalar) tiers.push_back(Tier::Scalar);
    add_long_rows(tiers, program);
    add_walks(tiers, program);
    if (effort >= Effort::Layouts) add_layouts(tiers, program, buffers, effort);
  }
  tiers.push_back(Tier::General);
  return tiers;
}

// A pitch that a dense variant took along would slow some of them by a third, so it has variants of its own.
std::vector<Form> forms_for_other_strides(const TileProgram& program, std::span<const Buffer> buffers) {
  if (program.has_tiles() || program.trip.varies()) return {};
  if (suits_pieces(program) && program.axes_with(Role::Grid).size() == 1) return {{Tier::InPieces, Strides::Any}};
  if (!gains_from_pitches(program, buffers)) return {};
  std::vector<Form> forms{{Tier::Crossing, Strides::Pitched},
                          {Tier::VectorOnChip, Strides::Pitched},
                          {Tier::ScalarOnChip, Strides::Pitched},
                          {Tier::Vector, Strides::Pitched},
                          {Tier::Scalar, Strides::Any}};
  if (gains_from_channels_last(program, buffers))
    forms.insert(forms.begin(), {Tier::ColumnMajor, Strides::ColumnMajor});
  return forms;
}

void add_strips(std::vector<Form>& forms) {
  for (const Tier tier : {Tier::Vector, Tier::Scalar})
    if (const auto next = std::ranges::find_if(
            forms, [&](const Form& form) { return form.tier == tier || form.tier == Tier::Scalar; });
        next != forms.end())
      forms.insert(next, {tier, Strides::Dense, Effort::Shapes, true});
}

}  // namespace

std::vector<Form> forms_for(const TileProgram& program, std::span<const Buffer> buffers, Effort effort, Rows rows) {
  std::vector<Tier> tiers = tiers_for(program, buffers, effort);
  if (rows == Rows::Long)
    std::erase_if(tiers, [](Tier tier) { return tier == Tier::InSlabs || tier == Tier::ShortRows; });
  // With four axes, that is the more common way to be turned.
  const Strides turned = gains_from_channels_last(program, buffers) ? Strides::ChannelsLast : Strides::ColumnMajor;
  std::vector<Form> forms;
  forms.reserve(tiers.size());
  for (const Tier tier : tiers)
    forms.push_back({tier,
                     tier == Tier::General   ? Strides::Any
                     : is_column_major(tier) ? turned
                                             : Strides::Dense,
                     effort});
  for (const Effort less : {Effort::Most, Effort::Layouts, Effort::Shapes, Effort::Dense}) {
    if (less >= effort) continue;
    const std::vector<Tier> fewer = tiers_for(program, buffers, less);
    for (Form& form : forms)
      if (std::ranges::count(fewer, form.tier) > 0) form.effort = less;
  }
  if (effort >= Effort::Shapes) add_strips(forms);
  if (effort < Effort::Lavish) return forms;
  for (const Form& form : forms_for_other_strides(program, buffers))
    if (std::ranges::count(tiers, form.tier) > 0)
      forms.insert(std::ranges::find(forms, Tier::General, &Form::tier), form);
  return forms;
}

std::optional<Effort> Form::effort_of_legs() const {
  if (effort == Effort::Lavish || is_in_strips) return std::nullopt;
  if (tier == Tier::Vector || tier == Tier::Scalar) return Effort::Shapes;
  if (tier == Tier::ColumnMajor) return Effort::Most;
  return tier == Tier::LargeVector ? std::optional(Effort::Ample) : std::nullopt;
}

std::string Form::name() const {
  std::string name = name_of(tier);
  if (strides == Strides::ChannelsLast)
    return name.replace(0, std::strlen(name_of(Tier::ColumnMajor)), "channels_last");
  if (is_in_strips) return name + "_in_strips";
  if (strides == Strides::Pitched) return "pitched_" + name;
  return strides == Strides::Any && tier != Tier::General ? "strided_" + name : name;
}

}  // namespace ingot::codegen::cuda
