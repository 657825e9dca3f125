#include "codegen/cuda/lanes.h"

namespace ingot::codegen::cuda {
namespace {

constexpr scalar::Flags uniform{.is_uniform = true};

Expr to_word(Expr x) { return to_bits(x, word_for(x.dtype())); }

}  // namespace

State shuffle(const char* function, State state, Expr which) {
  Builder& builder = which.builder();
  for (Expr& part : state) {
    const Expr word = to_word(part);
    const std::vector arguments{builder.integer(0xFFFFFFFF, DType::U32), word, convert(which, DType::I32)};
    part = from_bits(builder.call(function, arguments, word.dtype()), part.dtype());
  }
  return state;
}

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

Lanes::Board::Board(Lanes& lanes, const std::vector<State>& like) : lanes_(lanes), like_(like[0]) {
  const int64_t places = lanes.layout_.most_threads * std::ssize(like);
  std::map<DType, size_t> taken;
  for (const Expr part : like_) {
    const DType word = word_for(part.dtype());
    std::vector<Expr>& pool = lanes.shared_[word];
    if (taken[word] == pool.size()) pool.push_back(lanes.builder_.array("board", word, places, {.is_shared = true}));
    arrays_.push_back(pool[taken[word]++]);
    if (arrays_.back().instruction()->integer() < places) bug("a board has too few places");
  }
}

void Lanes::Board::post(const std::vector<State>& states) const {
  for (int i = 0; i < std::ssize(states); ++i) write(lanes_.index(i), lanes_.thread_, states[i]);
}

void Lanes::Board::write(Expr state, Expr thread, const State& value) const {
  for (size_t part = 0; part < like_.size(); ++part)
    lanes_.builder_.store(arrays_[part], state * lanes_.layout_.most_threads + thread, {to_word(value[part])});
}

State Lanes::Board::read(Expr state, Expr thread) const {
  State read = like_;
  for (size_t part = 0; part < read.size(); ++part)
    read[part] = from_bits(lanes_.builder_.load(arrays_[part], state * lanes_.layout_.most_threads + thread),
                           like_[part].dtype());
  return read;
}

Lanes::Lanes(KernelParameters& parameters, const KernelLayout& layout)
    : parameters_(parameters),
      builder_(parameters.builder()),
      layout_(layout),
      log2_step_(layout.row_is_fastest ? 0 : layout.grid.log2_lanes) {
  thread_ = convert(builder_.symbol("threadIdx.x", {DType::U32}), parameters.index_dtype()).named("thread");
  place_by_powers_of_two();
  exchanging_lane_ = row_lane_;
  if (layout.has_lines == 0) return;
  const Digits place = parameters.digits(thread_, layout.grid.lanes, "grid_lanes");
  row_lane_ = place.slow.named("row_lane");
  grid_lane_ = place.fast.named("grid_lane");
}

void Lanes::place_by_powers_of_two() {
  if (layout_.row.lanes == 1) {
    grid_lane_ = thread_;
    row_lane_ = index(0);
    return;
  }
  if (layout_.grid.lanes == 1) {
    grid_lane_ = index(0);
    row_lane_ = thread_;
    return;
  }
  const Expr log2_fast =
      layout_.row_is_fastest ? index(layout_.row.log2_lanes, "log2_row_lanes") : index(log2_step_, "log2_grid_lanes");
  grid_lane_ = thread_ >> log2_fast;
  row_lane_ = thread_ & ((1 << log2_fast) - 1);
  if (!layout_.row_is_fastest) std::swap(grid_lane_, row_lane_);
  grid_lane_.named("grid_lane");
  row_lane_.named("row_lane");
}

Expr Lanes::exchanging_lanes() {
  return layout_.has_lines == 0 ? index(layout_.row.lanes, "row_lanes")
                                : 1 << index(layout_.row.log2_lanes, "log2_row_lanes");
}

Expr Lanes::warp_levels() { return index(max(min(layout_.row.log2_lanes, log2_warp - log2_step_), 0), "warp_levels"); }

Expr Lanes::warp_step() { return 1 << index(max(log2_step_, log2_warp)); }

Expr Lanes::block_levels() {
  return index(log2_step_ + layout_.row.log2_lanes - max(log2_step_, log2_warp), "block_levels");
}

void Lanes::across_warps(const Accumulators& totals, const Visit& visit) {
  if (layout_.row_is_fastest && layout_.row.lanes.bounds().high <= warp_size) return;
  const auto post = [&] {
    const std::vector<State> states = totals.get();
    const Board board(*this, states);
    board.post(states);
    visit(board, thread_ & ~((1 << index(log2_step_ + layout_.row.log2_lanes)) - warp_step()));
  };
  builder_.when(block_levels() > 0, post, {}, uniform);
}

void Lanes::for_later_warps(Expr first, Expr step, const std::function<void(Expr thread)>& visit) {
  builder_.loop(
      "other", step, exchanging_lanes() << index(log2_step_), step, [&](Expr other) { visit(first + other); }, uniform);
}

void Lanes::for_each_level(Expr levels, const std::function<void(Expr level)>& visit) {
  if (!layout_.unrolls) return builder_.loop("level", index(0), levels, index(1), visit, uniform);
  for (int level = 0; level < std::min<int64_t>(log2_warp, layout_.row.log2_lanes.bounds().high); ++level)
    builder_.when(level < levels, [&] { visit(index(level)); }, {}, uniform);
}

void Lanes::butterfly(const Reducer& reducer, const Accumulators& totals, Expr levels) {
  for_each_level(levels, [&](Expr level) {
    const Expr distance = 1 << (level + index(log2_step_));
    const Expr comes_first = reducer.is_symmetric() ? builder_.truth(true) : equal(thread_ & distance, 0);
    std::vector<State> states = totals.get();
    for (State& own : states) {
      const State other = shuffle("__shfl_xor_sync", own, distance);
      own = reducer.combine(select(comes_first, own, other), select(comes_first, other, own));
    }
    totals.set(states);
  });
}

// Plain sums of streamed columns are reduced too seldom to be worth the code and the registers of a second butterfly.
Expr Lanes::levels_among_warps(const Reducer& reducer) {
  if (layout_.row_is_fastest) return block_levels();
  return layout_.is_on_chip || !reducer.is_symmetric() ? minimum(warp_levels(), block_levels()) : index(0);
}

// The row's warps share out the thread's states. Each combines its own across the warps, and then within itself.
void Lanes::reduce_columns(const Reducer& reducer, const Accumulators& totals) {
  std::vector<State> states = totals.get();
  const Board board(*this, states);
  board.post(states);
  const Expr count = index(std::ssize(states));
  const Expr own_warp = exchanging_lane_ >> warp_levels();
  const Expr first = thread_ - own_warp * warp_step();
  const auto take_turn = [&](Expr start) {
    const Expr state = start + own_warp;
    const Accumulators total(builder_, {reducer.identity()});
    builder_.when(state < count, [&] {
      total.set({board.read(state, first)});
      for_later_warps(first, warp_step(),
                      [&](Expr thread) { total.add(reducer, [&](size_t) { return board.read(state, thread); }); });
      butterfly(reducer, total, warp_levels());
    });
    builder_.when(state < count, [&] { board.write(state, first, total.get()[0]); });
  };
  builder_.loop("turn", index(0), count, exchanging_lanes() >> warp_levels(), take_turn, uniform);
  for (size_t i = 0; i < states.size(); ++i) states[i] = board.read(i, first);
  totals.set(states);
}

// There are more lines than lanes for a row, but under twice as many.
void Lanes::leave_lines(const Reducer& reducer, const Accumulators& totals) {
  std::vector<State> states = totals.get();
  const Board board(*this, states);
  board.post(states);
  const Expr line = index(layout_.grid.lanes, "grid_lanes");
  const Expr column = minimum(thread_ & ((1 << index(log2_step_)) - 1), line - 1);
  const Expr later = exchanging_lane_ + exchanging_lanes();
  const Expr exists = later < index(layout_.row.lanes, "row_lanes");
  for (size_t i = 0; i < states.size(); ++i) {
    const State other = board.read(i, select(exists, later, 0) * line + column);
    states[i] =
        reducer.combine(board.read(i, exchanging_lane_ * line + column), select(exists, other, reducer.identity()));
  }
  totals.set(states);
}

void Lanes::return_to_lines(const Accumulators& totals) {
  std::vector<State> states = totals.get();
  const Board board(*this, states);
  board.post(states);
  for (size_t i = 0; i < states.size(); ++i) states[i] = board.read(i, grid_lane_);
  totals.set(states);
}

void Lanes::reduce(const Reducer& reducer, const Accumulators& totals) {
  if (layout_.row.lanes == 1) return;
  if (layout_.scans_lines()) return totals.set({scan_lines(reducer, totals.get()[0]).all});
  const Expr has_lines = index(layout_.has_lines, "has_lines") > 0;
  builder_.when(has_lines, [&] { leave_lines(reducer, totals); }, {}, uniform);
  exchange(reducer, totals);
  builder_.when(has_lines, [&] { return_to_lines(totals); }, {}, uniform);
}

// Every thread adds up the same values in the same order.
void Lanes::exchange(const Reducer& reducer, const Accumulators& totals) {
  if (!layout_.is_on_chip && layout_.grid.width > 1)
    return builder_.when(exchanging_lanes() > 1, [&] { reduce_columns(reducer, totals); }, {}, uniform);
  butterfly(reducer, totals, warp_levels());
  across_warps(totals, [&](const Board& board, Expr first) {
    // The row's lanes in each warp share out the row's warps, which may be fewer than a power of two.
    const Expr levels = levels_among_warps(reducer);
    const Expr own = (exchanging_lane_ & ((1 << levels) - 1)) * warp_step();
    const Expr exists = layout_.row_is_fastest ? own < exchanging_lanes() : builder_.truth(true);
    std::vector<State> states = totals.get();
    for (size_t i = 0; i < states.size(); ++i)
      states[i] = select(exists, board.read(i, first + select(exists, own, 0)), reducer.identity());
    totals.set(states);
    if (!layout_.row_is_fastest)
      for_later_warps(first + own, warp_step() << levels,
                      [&](Expr thread) { totals.add(reducer, [&](size_t i) { return board.read(i, thread); }); });
    butterfly(reducer, totals, levels);
  });
}

Expr Lanes::ask_first_thread(const std::string& function, const std::vector<Expr>& arguments) {
  builder_.barrier();
  const Expr answer = builder_.array("answer", DType::U32, 1, {.is_shared = true});
  builder_.when(equal(thread_, 0),
                [&] { builder_.store(answer, index(0), {builder_.call(function, arguments, DType::U32)}); });
  return not_equal(builder_.load(answer, index(0)), 0);
}

Lanes::Prefix Lanes::scan_warp(const Reducer& reducer, const State& own) {
  if (layout_.row.lanes == 1) return {reducer.identity(), own};
  const Expr last = (1 << warp_levels()) - 1;
  const Expr lane = row_lane_ & last;
  const auto of_lane = [&](const State& state, Expr other) {
    return shuffle("__shfl_sync", state, (thread_ + (other - lane) * (1 << index(log2_step_))) & 31);
  };
  const auto earlier_by = [&](const State& state, Expr lanes) {
    return select(lane >= lanes, of_lane(state, lane - lanes), reducer.identity());
  };
  const Accumulators running(builder_, {own}, "running");
  for_each_level(warp_levels(), [&](Expr level) {
    const State state = running.get()[0];
    running.set({reducer.combine(earlier_by(state, 1 << level), state)});
  });
  const State state = running.get()[0];
  return {earlier_by(state, index(1)), of_lane(state, last)};
}

Lanes::Prefix Lanes::scan_lines(const Reducer& reducer, const State& own) {
  const Board board(*this, {own});
  board.post({own});
  const Accumulators all(builder_, {reducer.identity()});
  const Accumulators before(builder_, {reducer.identity()}, "earlier_lines");
  const Expr line = index(layout_.grid.lanes, "grid_lanes");
  const auto take = [&](Expr first) {
    before.set({select(equal(first + grid_lane_, thread_), all.get()[0], before.get()[0])});
    all.add(reducer, [&](size_t) { return board.read(0, first + grid_lane_); });
  };
  builder_.loop("first", index(0), line * index(layout_.row.lanes, "row_lanes"), line, take);
  return {before.get()[0], all.get()[0]};
}

Lanes::Prefix Lanes::scan(const Reducer& reducer, const State& own) {
  if (layout_.scans_lines()) return scan_lines(reducer, own);
  const Prefix in_warp = scan_warp(reducer, own);
  const Accumulators all(builder_, {in_warp.all});
  const Accumulators earlier_warps(builder_, {reducer.identity()}, "earlier_warps");
  across_warps(all, [&](const Board& board, Expr first) {
    all.set({board.read(0, first)});
    for_later_warps(first, warp_step(), [&](Expr thread) {
      earlier_warps.set({select(equal(thread, thread_), all.get()[0], earlier_warps.get()[0])});
      all.add(reducer, [&](size_t) { return board.read(0, thread); });
    });
  });
  return {reducer.combine(earlier_warps.get()[0], in_warp.before), all.get()[0]};
}

}  // namespace ingot::codegen::cuda
