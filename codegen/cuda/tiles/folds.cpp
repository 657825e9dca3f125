#include "codegen/cuda/tiles/folds.h"

#include <algorithm>
#include <array>

#include "codegen/cuda/lanes.h"
#include "codegen/cuda/tiles/matrices.h"
#include "ir/index_map.h"

namespace ingot::codegen::cuda {
namespace {

// One lane takes up to so many terms alone, and so many partial results of others.
constexpr int64_t few_terms = 32;
constexpr int64_t few_partials = 16;
constexpr int64_t fan_in = 8;  // where there are more
// Enough for wide accesses, and few enough to keep in registers for all of a thread's results.
constexpr int64_t terms_at_once = 4;
constexpr int64_t work_per_trip = 128;  // multiply-adds
constexpr int64_t fewest_trips = 3;

class FoldWriter {
 public:
  FoldWriter(Chip& chip, const Registers::Setting& setting, int op, const Evaluate& evaluate)
      : chip_(chip), program_(setting.program), op_(program_.ops[op]), reducer_(setting, op), evaluate_(evaluate) {
    for (const int axis : op_.axes) reduced_.push_back(shape_of(op_.domains[0])[axis]);
  }

  Tile write(const Spots& at_hand) {
    const int64_t terms = *product(reduced_).constant();
    const Geometry& geometry = chip_.geometry();
    if (terms <= few_terms || 2 * results_ > geometry.lanes) {
      const Spots results = plain_layout(op_.shape, geometry);
      if (!is_worth_a_loop(results, terms))
        return finished(results, accumulate(results, terms_from(0, terms), identities(results)));
      const bool is_one_matrix = op_.shape.size() >= 2 && product(std::span(op_.shape).last(2)) == results_;
      return in_a_loop(
          is_one_matrix ? square_layout(op_.shape, widest_access / byte_size(op_.dtype), geometry) : results, terms);
    }
    if (results_ == 1 && !at_hand.empty())
      return join(total(states_at(at_hand)), 0, geometry.lane(), 0, geometry.lanes);

    const int64_t shares = std::min<int64_t>(geometry.lanes / results_, terms / terms_at_once);
    const auto [result, share, exists] = place_among(shares);
    Spots own;
    for (int64_t first = 0; first < terms; first += shares)
      own.push_back({unflatten(share + first, reduced_), both(terms - 1 - share - first, 0)});
    return join(accumulate({{unflatten(result, op_.shape), exists}}, own, {reducer_.identity()})[0], result, share,
                exists, shares);
  }

 private:
  // A lane's result, its share of that result's terms, and whether it has any.
  std::array<Size, 3> place_among(int64_t shares) const {
    if (shares * results_ == 1) return {0, 0, 0};
    const Size lane = chip_.geometry().lane();
    const Size exists = both(shares * results_ - 1 - lane, 0);
    if (results_ == 1) return {0, lane, exists};
    return {floor_divide(lane, shares), remainder(lane, shares), exists};
  }

  Spot term_of(const Spot& result, const Spot& term) const {
    Index index = result.index;
    for (size_t i = 0; i < op_.axes.size(); ++i) index.insert(index.begin() + op_.axes[i], term.index[i]);
    return {index, both(result.exists, term.exists)};
  }

  std::vector<State> states_at(const Spots& spots) const {
    const std::vector<Numbers> operands = evaluate_(op_.operands, spots);
    std::vector<State> states(spots.size());
    for (size_t i = 0; i < spots.size(); ++i) {
      for (const Numbers& operand : operands)
        states[i].insert(states[i].end(), operand[i].parts.begin(), operand[i].parts.end());
      states[i] = select(chip_.holds(spots[i].exists), reducer_.adopt(states[i]), reducer_.identity());
    }
    return states;
  }

  // Pairwise.
  State total(std::span<const State> states) const {
    if (states.size() == 1) return states[0];
    return reducer_.combine(total(states.first(states.size() / 2)), total(states.subspan(states.size() / 2)));
  }

  bool sums_products() const {
    const TileOp& term = program_.ops[op_.operands[0]];
    return op_.kind == TileOp::Kind::Reduce && op_.op == Op::Add && is_inexact(op_.dtype) &&
           term.kind == TileOp::Kind::Map && term.op == Op::Multiply;
  }

  Spots terms_from(const Size& first, int64_t count) const {
    Spots terms;
    for (int64_t term = 0; term < count; ++term) terms.push_back({unflatten(first + term, reduced_)});
    return terms;
  }

  std::vector<State> identities(const Spots& results) const { return {results.size(), reducer_.identity()}; }

  int64_t terms_per_trip(const Spots& results) const {
    return std::max<int64_t>(work_per_trip / std::ssize(results) / (is_complex(op_.dtype) ? 4 : 1) / terms_at_once, 1) *
           terms_at_once;
  }

  // A loop reads its operands from shared memory, where a signal could not wait for it.
  bool is_worth_a_loop(const Spots& results, int64_t terms) const {
    return chip_.geometry().deals_rows && chip_.geometry().lanes > 1 && !chip_.is_frugal() &&
           terms >= fewest_trips * terms_per_trip(results);
  }

  Tile in_a_loop(const Spots& results, int64_t terms) const {
    const int64_t step = terms_per_trip(results);
    const Accumulators totals(chip_.builder(), identities(results));
    chip_.loop(terms / step,
               [&](const Size& trip) { totals.set(accumulate(results, terms_from(trip * step, step), totals.get())); });
    return finished(results, accumulate(results, terms_from(terms - terms % step, terms % step), totals.get()));
  }

  std::vector<State> accumulate(const Spots& results, const Spots& terms, std::vector<State> totals) const {
    for (size_t first = 0; first < terms.size(); first += terms_at_once) {
      const std::span some = std::span(terms).subspan(first, std::min<size_t>(terms_at_once, terms.size() - first));
      Spots spots;
      for (const Spot& result : results)
        for (const Spot& term : some) spots.push_back(term_of(result, term));
      if (sums_products() && some.back().exists == 0) {
        const std::vector<Numbers> factors = evaluate_(program_.ops[op_.operands[0]].operands, spots);
        for (size_t i = 0; i < spots.size(); ++i)
          totals[i / some.size()] =
              multiply_add(factors[0][i], factors[1][i], {op_.dtype, totals[i / some.size()]}).parts;
        continue;
      }
      const std::vector<State> states = states_at(spots);
      for (size_t i = 0; i < results.size(); ++i)
        totals[i] = reducer_.combine(totals[i], total(std::span(states).subspan(i * some.size(), some.size())));
    }
    return totals;
  }

  // Each lane has one share of one result. Fewer lanes combine these, until each result is whole.
  Tile join(const State& state, const Size& result, const Size& share, const Size& exists, int64_t shares) {
    const int64_t fewer = shares <= few_partials ? 1 : (shares + fan_in - 1) / fan_in;
    const auto [next_result, next_share, next_exists] = place_among(fewer);
    Spots spots;
    for (int64_t first = 0; first < shares; first += fewer)
      spots.push_back({{next_result, next_share + first}, both(next_exists, shares - 1 - next_share - first)});

    std::vector<const Tile*> parts;
    for (const Expr part : state)
      parts.push_back(&chip_.keep(
          {chip_.new_name("partial"), {results_, shares}, {{{result, share}, exists}}, {{part.dtype(), {part}}}}));
    std::vector<State> states(spots.size());
    for (const Tile* part : parts) {
      const Numbers values = chip_.read(*part, spots);
      for (size_t i = 0; i < spots.size(); ++i) states[i].push_back(values[i].real());
    }
    for (size_t i = 0; i < spots.size(); ++i)
      states[i] = select(chip_.holds(spots[i].exists), states[i], reducer_.identity());
    if (fewer > 1) return join(total(states), next_result, next_share, next_exists, fewer);
    return finished({{unflatten(next_result, op_.shape), next_exists}}, {total(states)});
  }

  Tile finished(const Spots& spots, const std::vector<State>& states) const {
    Tile tile{.spots = spots};
    for (const State& state : states) tile.values.push_back(reducer_.result(state));
    return tile;
  }

  Chip& chip_;
  const TileProgram& program_;
  const TileOp& op_;
  Reducer reducer_;
  const Evaluate& evaluate_;
  Shape reduced_;
  int64_t results_ = *product(op_.shape).constant();
};

}  // namespace

Tile write_fold(Chip& chip, const Registers::Setting& setting, int op, const Evaluate& evaluate, const Spots& at_hand) {
  return FoldWriter(chip, setting, op, evaluate).write(at_hand);
}

}  // namespace ingot::codegen::cuda
