// What a thread has added up so far in one pass over its rows.
#pragma once

#include "codegen/cuda/chunks.h"

namespace ingot::codegen::cuda {

// One reducer's totals, for each of a thread's rows.
struct Tally {
  Reducer reducer;
  Accumulators totals;
};

class Tallies {
 public:
  Tallies(const Registers::Setting& setting, const RowPass& pass, int rows);

  size_t size() const { return tallies_.size(); }
  const Tally& operator[](size_t i) const { return tallies_[i]; }
  auto begin() const { return tallies_.begin(); }
  auto end() const { return tallies_.end(); }

  void clear() const;
  // Of points that have the pass's inputs.
  void add(const Registers& chunk) const;
  // Adds the chunk that begins at `start`, and makes the pass's stores there.
  void take(Chunks& chunks, Registers& chunk, Expr start) const;
  void reduce(Lanes& lanes) const;
  // Gives the pass's reductions their values.
  void finish(Registers& per_row) const;

 private:
  void reduce_exponentials(const CentredSum& sum, const Accumulators& totals, Lanes& lanes) const;
  void finish_centred(const CentredSum& sum, const std::vector<State>& states, Registers& per_row) const;

  const Registers::Setting& setting_;
  const RowPass& pass_;
  int rows_;
  std::vector<Tally> tallies_;  // the centred sums come last
};

}  // namespace ingot::codegen::cuda
