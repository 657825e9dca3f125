#include "codegen/cuda/look_back.h"

namespace ingot::codegen::cuda {
namespace {

constexpr scalar::Flags uniform{.is_uniform = true};
constexpr int words_for_a_part = 2;  // see `hand_over` in the prelude
constexpr int most_digits = 64;

}  // namespace

LookBack::LookBack(KernelParameters& parameters, const KernelLayout& layout, Lanes& lanes, const Reducer& reducer)
    : parameters_(parameters),
      builder_(parameters.builder()),
      layout_(layout),
      lanes_(lanes),
      reducer_(reducer),
      parts_(static_cast<int>(reducer.identity().size())),
      all_words_(rows_of_all_splits(layout) * parts_ * words_for_a_part),
      handed_over_(parameters.scratch(DType::U64, all_words_)) {}

Expr LookBack::begin() const {
  const DType dtype = parameters_.index_dtype();
  const scalar::Variable block =
      builder_.variable("block", convert(builder_.symbol("blockIdx.x", {DType::U32}), dtype));
  const auto draw = [&] {
    builder_.when(equal(index(layout_.round, "round"), 0), [&] { clear(block.get()); }, {}, uniform);
    const Expr ticket = builder_.array("ticket", DType::U32, 1, {.is_shared = true});
    builder_.when(equal(lanes_.thread(), 0), [&] {
      builder_.store(ticket, index(0), {builder_.call("draw_ticket", {parameters_.counters()}, DType::U32)});
    });
    block.set(convert(builder_.load(ticket, index(0)), dtype));
  };
  builder_.when(index(layout_.splits, "splits") > 1, draw, {}, uniform);
  return block.get();
}

void LookBack::clear(Expr block) const {
  const Expr threads = convert(builder_.symbol("blockDim.x", {DType::U32}), block.dtype());
  const Expr blocks = convert(builder_.symbol("gridDim.x", {DType::U32}), block.dtype());
  builder_.loop("word", block * threads + lanes_.thread(), index(all_words_, "words"), blocks * threads,
                [&](Expr word) { builder_.store(handed_over_, word, {builder_.integer(0, DType::U64)}); });
  builder_.leave();
}

// A part of all rows lies together, so that a warp awaits few sectors.
Expr LookBack::place(Block block, size_t part) const {
  const Expr first = (block.grid_chunk * index(layout_.splits) + block.split) * parts_ + static_cast<int>(part);
  return (first * index(layout_.grid.lanes) + lanes_.grid_lane()) * words_for_a_part;
}

State LookBack::total_before(Block block, const State& own) const {
  const Expr bits = index(layout_.row.log2_lanes, "log2_row_lanes");  // of a digit
  const Expr largest_digit = (1 << bits) - 1;
  const Expr lane = lanes_.row_lane();
  const scalar::Variable digits = builder_.variable("digits", block.split);
  const scalar::Variable span = builder_.variable("span", index(1));
  const auto last_digit = [&] { return digits.get() & largest_digit; };
  const auto await = [&](Expr split) {
    State state = own;
    for (size_t part = 0; part < state.size(); ++part)
      state[part] =
          from_bits(builder_.call("await_word", {handed_over_, place({block.grid_chunk, split}, part)}, DType::U64),
                    own[part].dtype());
    return state;
  };
  const auto take_digits_while = [&](const std::function<Expr()>& condition) {
    const Accumulators total(builder_, {reducer_.identity()});
    const auto take = [&](Expr) {
      builder_.break_if(~condition());
      const Expr digit = last_digit();
      const auto add = [&](Expr unit) {
        total.add(reducer_, [&](size_t) { return await((digits.get() - digit + unit + 1) * span.get() - 1); });
      };
      if (layout_.scans_lines())
        builder_.loop("unit", lane, digit, index(layout_.row.lanes, "row_lanes"), add);
      else
        builder_.when(lane < digit, [&] { add(lane); });
      digits.set(digits.get() >> bits);
      span.set(span.get() << bits);
    };
    const auto take_all = [&] {
      builder_.loop("digit", index(0), index(most_digits), index(1), take, {.is_uniform = true, .may_break = true});
      lanes_.reduce(reducer_, total);
    };
    builder_.when(condition(), take_all, {}, uniform);
    return total.get()[0];
  };

  const State in_own_subtree = take_digits_while([&] { return equal(last_digit(), largest_digit); });
  builder_.when(equal(lane, 0), [&] {
    const State subtree = reducer_.combine(in_own_subtree, own);
    for (size_t part = 0; part < subtree.size(); ++part)
      builder_.call("hand_over", {handed_over_, place(block, part), to_bits(subtree[part], DType::U64)});
  });
  return reducer_.combine(take_digits_while([&] { return digits.get() > 0; }), in_own_subtree);
}

}  // namespace ingot::codegen::cuda
