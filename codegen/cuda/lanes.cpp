#include "codegen/cuda/lanes.h"

namespace ingot::codegen::cuda {
namespace {

constexpr int log2_warp = 5;
constexpr scalar::Flags uniform{.is_uniform = true};

// Threads exchange words of 32 or 64 bits.
DType word_for(DType dtype) { return byte_size(dtype) == 8 ? DType::U64 : DType::U32; }
Expr to_word(Expr x) { return to_bits(x, word_for(x.dtype())); }

State shuffle_xor(State state, Expr distance) {
  Builder& builder = distance.builder();
  for (Expr& part : state) {
    const Expr word = to_word(part);
    const std::vector arguments{builder.integer(0xFFFFFFFF, DType::U32), word, convert(distance, DType::I32)};
    part = from_bits(builder.call("__shfl_xor_sync", arguments, word.dtype()), part.dtype());
  }
  return state;
}

}  // namespace

Accumulators::Accumulators(Builder& builder, const std::vector<State>& first, const std::string& name) {
  for (const State& state : first) {
    variables_.emplace_back();
    for (const Expr part : state) variables_.back().push_back(builder.variable(name, part));
  }
}

std::vector<State> Accumulators::get() const {
  std::vector<State> states(variables_.size());
  for (size_t i = 0; i < states.size(); ++i)
    for (const scalar::Variable& variable : variables_[i]) states[i].push_back(variable.get());
  return states;
}

void Accumulators::set(const std::vector<State>& states) const {
  for (size_t i = 0; i < states.size(); ++i)
    for (size_t part = 0; part < states[i].size(); ++part) variables_[i][part].set(states[i][part]);
}

void Accumulators::add(const Reducer& reducer, const std::function<State(size_t)>& more) const {
  std::vector<State> states = get();
  for (size_t i = 0; i < states.size(); ++i) states[i] = reducer.combine(states[i], more(i));
  set(states);
}

Lanes::Board::Board(Lanes& lanes, const std::vector<State>& like)
    : lanes_(lanes), like_(like[0]), arrays_(like.size()) {
  std::map<DType, size_t> taken;
  for (std::vector<Expr>& arrays : arrays_) {
    for (const Expr part : like_) {
      const DType word = word_for(part.dtype());
      std::vector<Expr>& pool = lanes.shared_[word];
      if (taken[word] == pool.size())
        pool.push_back(lanes.builder_.array("board", word, lanes.layout_.most_threads, {.is_shared = true}));
      arrays.push_back(pool[taken[word]++]);
    }
  }
}

void Lanes::Board::post(const std::vector<State>& states) const {
  for (size_t i = 0; i < states.size(); ++i)
    for (size_t part = 0; part < like_.size(); ++part)
      lanes_.builder_.store(arrays_[i][part], lanes_.thread_, {to_word(states[i][part])});
}

State Lanes::Board::read(size_t state, Expr thread) const {
  State read = like_;
  for (size_t part = 0; part < read.size(); ++part)
    read[part] = from_bits(lanes_.builder_.load(arrays_[state][part], thread), like_[part].dtype());
  return read;
}

Lanes::Lanes(KernelParameters& parameters, const KernelLayout& layout)
    : parameters_(parameters),
      builder_(parameters.builder()),
      layout_(layout),
      log2_step_(layout.row_is_fastest ? 0 : layout.grid.log2_lanes) {
  thread_ = convert(builder_.symbol("threadIdx.x", {DType::U32}), parameters.index_dtype()).named("thread");
  if (layout.row.lanes == 1) {
    grid_lane_ = thread_;
    row_lane_ = index(0);
    return;
  }
  const Expr log2_fast =
      layout.row_is_fastest ? index(layout.row.log2_lanes, "log2_row_lanes") : index(log2_step_, "log2_grid_lanes");
  grid_lane_ = thread_ >> log2_fast;
  row_lane_ = thread_ & ((1 << log2_fast) - 1);
  if (!layout.row_is_fastest) std::swap(grid_lane_, row_lane_);
  grid_lane_.named("grid_lane");
  row_lane_.named("row_lane");
}

void Lanes::reduce(const Reducer& reducer, const Accumulators& totals) {
  const Size log2_span = log2_step_ + layout_.row.log2_lanes;

  // Within a warp, a butterfly.
  builder_.loop(
      "level", index(log2_step_), index(min(log2_span, log2_warp), "warp_levels"), index(1),
      [&](Expr level) {
        const std::vector<State> own = totals.get();
        totals.add(reducer, [&](size_t i) { return shuffle_xor(own[i], 1 << level); });
      },
      uniform);

  // Across warps, every thread adds up the same values in the same order.
  const Size log2_distance = max(log2_step_, log2_warp);
  builder_.when(
      index(log2_span - log2_distance, "block_levels") > 0,
      [&] {
        std::vector<State> states = totals.get();
        const Board board(*this, states);
        board.post(states);
        const Expr distance = 1 << index(log2_distance);
        const Expr span = 1 << index(log2_span);
        const Expr first = thread_ & ~(span - distance);
        for (size_t i = 0; i < states.size(); ++i) states[i] = board.read(i, first);
        totals.set(states);
        builder_.loop(
            "other", distance, index(layout_.row.lanes, "row_lanes") << index(log2_step_), distance,
            [&](Expr other) { totals.add(reducer, [&](size_t i) { return board.read(i, first + other); }); }, uniform);
      },
      {}, uniform);
}

Lanes::Prefix Lanes::scan(const Reducer& reducer, const State& state) {
  if (layout_.row.lanes == 1) return {reducer.identity(), state};
  const Board board(*this, {state});
  const Expr step = 1 << index(log2_step_);
  const auto earlier_by = [&](Expr lanes) {
    const Expr exists = row_lane_ >= lanes;
    return select(exists, board.read(0, thread_ - select(exists, lanes, 0) * step), reducer.identity());
  };
  const Accumulators running(builder_, {state});
  builder_.loop(
      "level", index(0), index(layout_.row.log2_lanes), index(1),
      [&](Expr level) {
        board.post(running.get());
        running.set({reducer.combine(earlier_by(1 << level), running.get()[0])});
      },
      uniform);
  board.post(running.get());
  const State before = earlier_by(index(1));
  return {before, board.read(0, thread_ + (index(layout_.row.lanes, "row_lanes") - 1 - row_lane_) * step)};
}

}  // namespace ingot::codegen::cuda
