#include "codegen/cuda/runs.h"

#include <algorithm>
#include <bit>

namespace ingot::codegen::cuda {

// A gap after each run and each row makes those of a warp begin in different banks. Runs in lines are odd, and need
// none.
Runs::Runs(KernelParameters& parameters, const KernelLayout& layout, const Chunks& chunks, const State& like)
    : parameters_(parameters), layout_(layout), chunks_(chunks), dtype_(like[0].dtype()) {
  const DType word = word_for(dtype_);
  const int banks = bytes_in_all_banks / byte_size(word);
  const Size in_a_row = layout.row.lanes * slots_in_a_run_;
  slots_in_a_row_ =
      in_a_row + (layout.scans_lines() ? 1 - remainder(in_a_row, 2) : ceil_divide(banks, layout.grid.lanes));
  const int64_t slots =
      layout.most_threads * slots_in_a_run_ + std::max<int64_t>(layout.grid.lanes.bounds().high, banks);
  while (arrays_.size() < like.size())
    arrays_.push_back(parameters.builder().array("runs", word, slots, {.is_shared = true}));
}

Expr Runs::slot_of(int point, Deal deal) const {
  const int run = layout_.row.packets;
  const auto size = [&](const Size& size) { return convert(parameters_.size(size), DType::I32); };
  const Chunks::Place first = chunks_.place_of(0, deal == Deal::Runs ? Deal::Along : deal);
  const Expr row_start = convert(first.grid, DType::I32) * size(slots_in_a_row_);
  const Expr in_row = convert(first.row, DType::I32);
  if (deal == Deal::Runs) return row_start + in_row * slots_in_a_run_ + point;
  if (layout_.scans_lines()) return row_start + in_row + size(layout_.row.lanes * point);
  // The step has no bit in common with the first place.
  const auto [grid_step, row_step] =
      deal == Deal::Across ? chunks_.step_across(point) : std::pair(Size(0), layout_.row.lanes * point);
  return row_start + in_row + (in_row >> std::countr_zero(static_cast<unsigned>(run))) +
         size(grid_step * slots_in_a_row_ + row_step + floor_divide(row_step, run));
}

void Runs::write(Deal deal, const std::vector<State>& states) const {
  for (int point = 0; point < std::ssize(states); ++point)
    for (size_t part = 0; part < arrays_.size(); ++part)
      parameters_.builder().store(arrays_[part], slot_of(point, deal),
                                  {to_bits(states[point][part], word_for(dtype_))});
}

std::vector<State> Runs::read(Deal deal) const {
  std::vector<State> states(layout_.row.packets);
  for (int point = 0; point < std::ssize(states); ++point)
    for (const Expr array : arrays_)
      states[point].push_back(from_bits(parameters_.builder().load(array, slot_of(point, deal)), dtype_));
  return states;
}

}  // namespace ingot::codegen::cuda
