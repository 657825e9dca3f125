#include "codegen/cuda/tallies.h"

#include <algorithm>

namespace ingot::codegen::cuda {

Tallies::Tallies(const Registers::Setting& setting, const RowPass& pass, int rows)
    : setting_(setting), pass_(pass), rows_(rows) {
  const auto keep = [&](const Reducer& reducer) {
    tallies_.push_back({reducer, {setting.parameters.builder(), std::vector(rows, reducer.identity())}});
  };
  for (const int op : pass.accumulated) keep({setting, op});
  for (const CentredSum& sum : pass.centred) keep(Reducer(setting, sum.op()).centred(sum));
}

void Tallies::clear() const {
  for (const Tally& tally : tallies_) tally.totals.set(std::vector(rows_, tally.reducer.identity()));
}

void Tallies::add(const Registers& chunk) const {
  for (const Tally& tally : tallies_) {
    std::vector<State> totals = tally.totals.get();
    for (int row = 0; row < rows_; ++row) {
      std::vector<int> points;
      for (int point = row; point < chunk.size(); point += rows_) points.push_back(point);
      totals[row] = tally.reducer.add(totals[row], chunk, points);
    }
    tally.totals.set(totals);
  }
}

void Tallies::take(Chunks& chunks, Registers& chunk, Expr start) const {
  chunks.evaluate(chunk, start, pass_.inputs);
  add(chunk);
  chunks.store(chunk, start, pass_.stores);
}

void Tallies::reduce(Lanes& lanes) const {
  const size_t plain = pass_.accumulated.size();
  for (size_t i = 0; i < tallies_.size(); ++i) {
    if (i >= plain && pass_.centred[i - plain].is_of_exponentials())
      reduce_exponentials(pass_.centred[i - plain], tallies_[i].totals, lanes);
    else
      lanes.reduce(tallies_[i].reducer, tallies_[i].totals);
  }
}

// Two states take an exponential to combine. The lanes have agreed on the maximum by now, so each does with one.
void Tallies::reduce_exponentials(const CentredSum& sum, const Accumulators& totals, Lanes& lanes) const {
  const auto maximum = std::ranges::find(pass_.accumulated, sum.reduction()) - pass_.accumulated.begin();
  const std::vector<State> maxima = tallies_[maximum].totals.get();
  std::vector<State> states = totals.get();
  std::vector<Expr> centres;
  for (int row = 0; row < rows_; ++row) {
    centres.push_back(CentredSum::centre_for(maxima[row][0]));
    states[row] = sum.about(states[row], {centres[row].dtype(), {centres[row]}}).parts;
  }
  const Accumulators sums(setting_.parameters.builder(), states);
  lanes.reduce({setting_, sum.op()}, sums);
  states = sums.get();
  for (int row = 0; row < rows_; ++row) states[row].insert(states[row].begin(), centres[row]);
  totals.set(states);
}

void Tallies::finish(Registers& per_row) const {
  for (size_t i = 0; i < pass_.accumulated.size(); ++i)
    per_row.set(pass_.accumulated[i], tallies_[i].reducer.results(tallies_[i].totals.get()));
  for (size_t i = 0; i < pass_.centred.size(); ++i)
    finish_centred(pass_.centred[i], tallies_[pass_.accumulated.size() + i].totals.get(), per_row);
}

void Tallies::finish_centred(const CentredSum& sum, const std::vector<State>& states, Registers& per_row) const {
  const TileProgram& program = setting_.program;
  per_row.evaluate(std::vector{sum.centre()});
  const Expr has_terms = setting_.parameters.size(program.extent(TileAxis::Role::Row), "row_size") > 0;
  const Number zero = make_constant(setting_.parameters.builder(), 0.0, program.ops[sum.op()].dtype);
  std::vector<Number> results(states.size());
  for (int row = 0; row < per_row.size(); ++row)
    results[row] = select(has_terms, sum.about(states[row], per_row.at(sum.centre(), row)), zero);
  per_row.set(sum.op(), results);
}

}  // namespace ingot::codegen::cuda
