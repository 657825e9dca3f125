#include "codegen/cuda/panel_blocks.h"

#include "ir/gpu.h"

namespace ingot::codegen::cuda {
namespace {

// On a multiprocessor of sm_90, beside what each block takes anyway.
int room_for_each_of(int blocks, const Factor& factor) { return ((216 / blocks) << 10) / byte_size(factor.dtype); }

// Whether an operand has over so many elements. Only the clamped factors are multiplied, lest they overflow.
Size has_more_than(int most, const Size& lines, const Size& inner, const Size& batch) {
  return is_negative(most - min(min(lines, most + 1) * min(inner, most + 1), most + 1) * min(batch, most + 1));
}

// More would leave too few terms of each line in a panel, and a small product too few blocks.
Size groups_of_a_band(const Size& lines, const Size& inner, const Size& batch) {
  return 8 + 8 * has_more_than(1 << 22, lines, inner, batch);
}

}  // namespace

Size is_beyond_a_block(const Size& rows, const Size& columns) {
  return is_negative(PanelBlocks::threads -
                     ceil_divide(rows, lines_in_a_group) * ceil_divide(columns, lines_in_a_group));
}

// For doubles, it has tensor cores.
Size suits_bands(DType dtype, const Size& rows, const Size& columns, const Size& inner, const Size& batch) {
  const auto suits = [&](const Size& long_side, const Size& short_side) {
    constexpr int widest = 16;
    return is_at_most(short_side, widest) * has_more_than((1 << 21) - 1, long_side, inner, batch);
  };
  return dtype == DType::F32 ? max(suits(rows, columns), suits(columns, rows)) : 0;
}

PanelBlocks PanelBlocks::narrow(const Factor& left, const Factor& right, const Size& batch, const Size& inner,
                                Variant& variant) {
  constexpr int resident_blocks = 8;
  constexpr int groups_for_padding = 2;
  const int room = room_for_each_of(resident_blocks, left);
  const Size terms = variant.abbreviated("terms", max(min(inner, room), 1));
  const Size fewer = variant.abbreviated("fewer", max(min(left.groups(), right.groups()), 1));
  const Size with_room = floor_divide(room / lines_in_a_group, in_odd_units(terms + left.unit() - 1, left.unit()));
  const Size most = min(floor_divide(threads, fewer), with_room - groups_for_padding - fewer);
  const auto shape_for = [&](const Factor& factor, const std::string& name) {
    return PanelShape(factor, variant.abbreviated(name, max(min(factor.groups(), most), 1)), terms);
  };
  PanelBlocks blocks{shape_for(left, "down"), shape_for(right, "across"), room};
  const Size are_whole = is_negative(max(left.groups(), right.groups()) - most - 1);
  const Size members = min(floor_divide(threads, blocks.left.groups * blocks.right.groups),
                           floor_divide(room, blocks.left.member_pitch + blocks.right.member_pitch));
  if (batch != 1) blocks.members = variant.abbreviated("members", max(are_whole * min(members, batch), 1));
  return blocks;
}

PanelBlocks PanelBlocks::deep(const Factor& left, const Factor& right, const Size& batch, const Size& inner,
                              Variant& variant) {
  constexpr int resident_blocks = 6;
  constexpr int few_panels = 4;  // take less time than a second round
  constexpr int most_partials = 1 << 20;
  const int room = room_for_each_of(resident_blocks, left);
  const int unit = left.unit();
  const Size is_beyond = is_beyond_a_block(left.lines, right.lines);
  const Size has_bands =
      variant.abbreviated("has_bands", is_beyond * suits_bands(left.dtype, left.lines, right.lines, inner, batch));
  const Size band = groups_of_a_band(max(left.lines, right.lines), inner, batch);
  const Size most = min(threads + has_bands * (band - threads), threads);
  const Size down = variant.abbreviated("down", max(min(left.groups(), most), 1));
  const Size across = variant.abbreviated("across", max(min(right.groups(), most), 1));
  Size padding = 0;
  Size for_a_term = 0;
  for (const auto& [factor, groups] : {std::pair(&left, down), std::pair(&right, across)}) {
    padding = padding + unit + (factor->is_along_terms ? groups * lines_in_a_group * unit : 0);
    for_a_term = for_a_term + groups * lines_in_a_group + (factor->is_along_terms ? 0 : factor->is_turned * unit);
  }
  const Size units = min(floor_divide(room - padding, for_a_term * unit), ceil_divide(inner, unit));
  const Size terms = variant.abbreviated("terms", max(units, 1) * unit);
  PanelBlocks blocks{{left, down, terms}, {right, across, terms}, room};
  const Size most_lanes = min(floor_divide(threads, down * across), floor_divide(terms, unit));
  blocks.lanes = variant.power_of_two("lanes", floor_divide(most_lanes, 2) + 1);
  const Size unsplit = batch * ceil_divide(left.groups(), down) * ceil_divide(right.groups(), across);
  const Size panels = ceil_divide(inner, terms);
  const Size is_split = (1 - is_beyond) * is_negative(most_unsplit_terms - inner) +
                        has_bands * is_negative(few_panels - panels) * is_negative(unsplit - 2 * multiprocessors);
  const Size splits = min(min(panels, floor_divide(resident_blocks * multiprocessors, max(unsplit, 1))),
                          floor_divide(most_partials, max(batch * left.lines * right.lines, 1)));
  blocks.splits = variant.abbreviated("splits", max(is_split * splits, 1));
  return blocks;
}

}  // namespace ingot::codegen::cuda
