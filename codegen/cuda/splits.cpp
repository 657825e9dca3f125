#include "codegen/cuda/splits.h"

#include <ingot/module.h>

#include <algorithm>

namespace ingot::codegen::cuda {
namespace {

// Each is a wait for the cache, at the very end of the kernel.
constexpr int gathered_by_a_lane = 4;
// More would take registers from the whole kernel.
constexpr int words_in_flight = 16;

// So many splits join at once.
Size size_of_a_group(const KernelLayout& layout) { return layout.row.lanes * gathered_by_a_lane; }

}  // namespace

Size most_joined_splits(const KernelLayout& layout) {
  return floor_divide(size_of_a_group(layout), 2) * floor_divide(+INGOT_COUNTER_COUNT, max(layout.grid_chunks, 1));
}

Size rows_of_all_splits(const KernelLayout& layout) {
  return (layout.is_in_teams ? layout.teams : layout.grid_chunks) * layout.grid.chunk() * layout.splits *
         min(layout.splits - 1, 1);
}

Exchange::Exchange(KernelParameters& parameters, const KernelLayout& layout, Lanes& lanes, Block block,
                   const Tallies& tallies)
    : parameters_(parameters),
      builder_(parameters.builder()),
      layout_(layout),
      lanes_(lanes),
      block_(block),
      tallies_(tallies) {
  const Size count = rows_of_all_splits(layout);
  for (const Tally& tally : tallies) posted_.push_back(StateArray::in_scratch(tally.reducer, parameters, count));
}

Expr Exchange::place(Expr split, size_t row) const {
  const Expr block = block_.grid_chunk * index(layout_.splits) + split;
  return (block * layout_.grid.width + static_cast<int>(row)) * index(layout_.grid.lanes) + lanes_.grid_lane();
}

void Exchange::post(Expr split) const {
  builder_.when(equal(lanes_.row_lane(), 0), [&] {
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const std::vector<State> states = tallies_[i].totals.get();
      for (size_t row = 0; row < states.size(); ++row) posted_[i].store(place(split, row), states[row]);
    }
  });
}

void Exchange::take(Expr split) const {
  for (size_t i = 0; i < tallies_.size(); ++i) {
    std::vector<State> states(layout_.grid.width);
    for (size_t row = 0; row < states.size(); ++row) states[row] = posted_[i].load(place(split, row));
    tallies_[i].totals.set(states);
  }
}

void Exchange::gather(Expr first, Expr count, Expr spacing) const {
  int words = 0;
  for (const Tally& tally : tallies_) words += layout_.grid.width * static_cast<int>(tally.reducer.identity().size());
  const Size needed = min(ceil_divide(layout_.splits, layout_.row.lanes), gathered_by_a_lane);
  const int at_once =
      std::max(std::min(words_in_flight / std::max(words, 1), static_cast<int>(needed.bounds().high)), 1);
  tallies_.clear();
  const Expr lanes = index(layout_.row.lanes);
  const auto gather_some = [&](Expr start) {
    for (int number = 0; number < at_once; ++number) {
      const Expr member = start + lanes * number + lanes_.row_lane();
      const Expr split = first + minimum(member, count - 1) * spacing;
      for (size_t i = 0; i < tallies_.size(); ++i)
        tallies_[i].totals.add(tallies_[i].reducer, [&](size_t row) {
          const State posted = posted_[i].load(place(split, row), {.is_volatile = true});
          return select(member < count, posted, tallies_[i].reducer.identity());
        });
    }
  };
  builder_.loop("start", index(0), count, lanes * at_once, gather_some, {.is_uniform = true});
}

void Exchange::gather_all() const {
  gather(index(0), index(layout_.splits), index(1));
  tallies_.reduce(lanes_);
}

// The blocks join in groups, the groups' last blocks in groups of those, and so on. A group has its first one's place.
// All levels share their code, since what only the last block runs has to be fetched from memory.
void Exchange::join(const Builder::Body& before_posting) const {
  const Expr splits = index(layout_.splits);
  const Size group_size = size_of_a_group(layout_);
  const auto over = [](Expr a, Expr b) { return divide_nonnegative(scalar::Code::Divide, a, b); };
  const scalar::Variable spacing = builder_.variable("spacing", index(1));
  const auto join_level = [&](Expr) {
    tallies_.reduce(lanes_);
    const Expr step = spacing.get();
    builder_.break_if(step >= splits);
    before_posting();
    const Expr span = step * index(group_size);
    const Expr first = over(block_.split, span) * span;
    const Expr members = minimum(over(splits - first - 1, step) + 1, index(group_size));
    post(over(block_.split, step) * step);
    // Of any two groups, on any levels, the first members end in different halves of the first level's groups.
    // A group of one does not count.
    const Size half_a_group = floor_divide(group_size, 2);
    const Expr counter = block_.grid_chunk * index(ceil_divide(layout_.splits, half_a_group)) +
                         parameters_.quotient(first + step - 1, half_a_group);
    leave_unless_last(counter, members);
    gather(first, members, step);
    spacing.set(span);
  };
  builder_.loop("level", index(0), splits, index(1), join_level, {.is_uniform = true, .may_break = true});
}

void Exchange::leave_unless_last(Expr counter, Expr members) const {
  const std::vector arguments{parameters_.counters(), convert(counter, DType::U32), convert(members, DType::U32)};
  builder_.when(~lanes_.ask_first_thread("counts_in_last", arguments), [&] { builder_.leave(); });
}

}  // namespace ingot::codegen::cuda
