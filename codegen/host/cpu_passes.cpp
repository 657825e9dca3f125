#include "codegen/host/cpu_passes.h"

#include <algorithm>
#include <numeric>

#include "codegen/lower/arithmetic.h"

namespace ingot::codegen::host {

void PassWriter::begin_pass() {
  ++begun_;
  for (const int op : pass().accumulated)
    reductions_.emplace(op, begin_reduction(Reducer(setting_, op).widened(), "totals", grid_));
  direct_stores_ = turns_.take_from(pass().stores);
}

void PassWriter::sweep(const Stretch& row) {
  const auto sweep_part = [&](const Stretch& inner) {
    if (cuts_.row_is_fastest)
      grid_.for_each_point([&](const Packet& point, Expr number) { sweep_one_row(inner.at(point), number); });
    else
      sweep_side_by_side(inner, row);
    turns_.store(inner, cuts_.row_is_fastest ? grid_ : row);
  };
  const Stretch& inner = cuts_.row_is_fastest ? row : grid_;
  const auto goes_across = [&](const TileStore& store) { return cuts_.goes_across(store); };
  if (cuts_.loads_across || std::ranges::any_of(direct_stores_, goes_across))
    inner.for_each_part(Cuts::points_across, sweep_part);
  else if (!turns_.empty())
    inner.for_each_part(Cuts::turned_points, sweep_part);
  else
    sweep_part(inner);
}

void PassWriter::store_results() {
  wraps_.for_each_point(grid_, setting_.parameters, [&](const Packet& point, Expr number) {
    registers_at({point}, number, passes_.size()).store(final_stores(program_), builder_.truth(true));
  });
}

PassWriter::Reduction PassWriter::begin_reduction(const Reducer& reducer, const std::string& name,
                                                  const Stretch& grid) const {
  const StateArray totals = StateArray::local(reducer, name, grid.runs.empty() ? 1 : Cuts::most_grid_points);
  grid.for_each_number([&](Expr number) { totals.store(number, reducer.identity()); });
  return {reducer, totals};
}

// The points all belong to the grid's point with this number.
Registers PassWriter::registers_at(std::vector<Packet> points, Expr number, size_t finished_passes) const {
  Registers registers(setting_, std::move(points), 1);
  for (const RowPass& finished : std::span(passes_).first(finished_passes)) {
    for (const int op : finished.accumulated) {
      const auto& [reducer, totals] = reductions_.at(op);
      registers.set(op, std::vector(registers.size(), reducer.result(totals.load(number))));
    }
  }
  return registers;
}

Registers PassWriter::take_terms(std::vector<Packet> terms, Expr number, const std::map<int, Reduction>& running,
                                 Expr slot, Expr place_in_turn) const {
  std::vector<int> points(terms.size());
  std::iota(points.begin(), points.end(), 0);
  Registers registers = registers_at(std::move(terms), number, begun_ - 1);
  registers.evaluate(pass().inputs);
  for (const auto& [op, reduction] : running) {
    const State state = reduction.reducer.add(reduction.totals.load(slot), registers, points);
    reduction.totals.store(slot, state);
    if (is_scan_) registers.set(op, {reduction.reducer.result(state)});
  }
  turns_.keep(registers, place_in_turn);
  registers.store(direct_stores_, builder_.truth(true));
  return registers;
}

void PassWriter::sweep_one_row(const Stretch& row, Expr number) {
  const Expr zero = builder_.integer(0);
  std::map<int, Reduction> running;
  std::map<int, Expr> candidates;
  for (const int op : pass().accumulated) {
    const Reducer reducer(setting_, op);
    if (program_.ops[op].kind == TileOp::Kind::ArgReduce)
      candidates[op] = builder_.array("candidates", stored_dtype(reducer.identity()[0].dtype()), Cuts::most_row_points);
    else
      running.emplace(op, is_scan_ ? reductions_.at(op) : begin_reduction(reducer, "running", {{}, {}, zero}));
  }
  wraps_.for_each_point(row, setting_.parameters, [&](const Packet& term, Expr position) {
    const Registers registers =
        take_terms({term}, number, running, is_scan_ ? number : zero, Turns::place_of(row, position, number));
    for (const auto& [op, values] : candidates)
      builder_.store(values, position, {convert(registers.at(program_.ops[op].operands[0], 0).real(), values.dtype())});
  });
  if (is_scan_) return;
  for (const int op : pass().accumulated) {
    if (candidates.contains(op))
      search_stretch(op, candidates.at(op), row, number);
    else
      reductions_.at(op).add(number, running.at(op).totals.load(zero));
  }
}

// LLVM vectorises no loop that keeps an extreme together with its position, so each has a loop of its own. In a long
// row, most stretches are beaten by an earlier one and need no position.
void PassWriter::search_stretch(int op, Expr values, const Stretch& row, Expr number) const {
  const TileOp& reduction = program_.ops[op];
  const DType dtype = program_.ops[reduction.operands[0]].dtype;
  const State none = reductions_.at(op).reducer.identity();
  const auto value_at = [&](Expr position) { return convert(builder_.load(values, position), none[0].dtype()); };
  const scalar::Variable extreme = builder_.variable("extreme", none[0]);
  row.for_each_number([&](Expr position) {
    const std::vector<Number> both{{dtype, {extreme.get()}}, {dtype, {value_at(position)}}};
    extreme.set(lower_elementwise(reduction.op, dtype, both, Processor::Cpu).real());
  });
  const Expr wanted = extreme.get();
  const Expr best = reductions_.at(op).totals.load(number)[0];
  std::vector<Number> if_beaten{{dtype, {wanted}}, {dtype, {best}}};
  if (reduction.op == Op::Minimum) std::swap(if_beaten[0], if_beaten[1]);
  builder_.when(~lower_elementwise(Op::Less, DType::Bool, if_beaten, Processor::Cpu).real(), [&] {
    const scalar::Variable first = builder_.variable("first", none[1]);
    row.for_each_point([&](const Packet& term, Expr position) {
      Registers registers(setting_, {term}, 1);
      registers.evaluate(std::span(reduction.operands).subspan(1));
      const Expr value = value_at(position);
      const Expr is_extreme = is_float(dtype) ? equal(value, wanted) | is_nan(value) : equal(value, wanted);
      first.set(minimum(first.get(), select(is_extreme, registers.at(reduction.operands[1], 0).real(), none[1])));
    });
    reductions_.at(op).add(number, {wanted, first.get()});
  });
}

void PassWriter::sweep_side_by_side(const Stretch& grid, const Stretch& row) {
  std::map<int, Reduction> running;
  for (const int op : pass().accumulated)
    running.emplace(op, is_scan_ ? reductions_.at(op) : begin_reduction(Reducer(setting_, op), "running", grid));
  row.for_each_group(terms_at_once(), [&](const std::vector<Packet>& group, Expr position) {
    wraps_.for_each_point(grid, setting_.parameters, [&](const Packet& point, Expr number) {
      std::vector<Packet> terms = group;
      for (Packet& term : terms) term.coordinates.insert(point.coordinates.begin(), point.coordinates.end());
      take_terms(std::move(terms), number, running, number, Turns::place_of(grid, number, position));
    });
  });
  if (is_scan_) return;
  for (const int op : pass().accumulated)
    grid.for_each_number([&](Expr number) { reductions_.at(op).add(number, running.at(op).totals.load(number)); });
}

// Several keep more loads in flight, and go to the totals on the stack less often. But neighbouring factors can
// overflow where a running product does not.
int PassWriter::terms_at_once() const {
  constexpr size_t most_repeated_ops = 16;
  const auto is_product = [&](int op) { return program_.ops[op].op == Op::Multiply; };
  if (is_scan_ || !pass().stores.empty() || std::ranges::any_of(pass().accumulated, is_product)) return 1;
  return program_.ops.size() <= most_repeated_ops ? 4 : 1;
}

}  // namespace ingot::codegen::host
