// The state of a reduction or a scan, and how two states combine.
#pragma once

#include "codegen/lower/centred_sum.h"

namespace ingot::codegen {

class Reducer {
 public:
  Reducer(const Registers::Setting& setting, int op);

  // One that keeps a sum of floats in 64 bits.
  Reducer widened() const;
  // One that takes a centred sum before its centre is known.
  Reducer centred(const CentredSum& sum) const;
  // From the state of another reducer of the same op.
  State adopt(State state) const;

  State identity() const;
  // Of one point's operands. The identity, where the point does not exist.
  State of(const Registers& registers, int point) const;
  // Combines the total with several points, and those pairwise.
  State add(const State& total, const Registers& registers, std::span<const int> points) const;
  // Whether `combine` rounds alike in either order.
  bool is_symmetric() const { return !centred_; }
  State combine(const State& earlier, const State& later) const;
  Number result(const State& state) const;
  std::vector<Number> results(const std::vector<State>& states) const;

 private:
  Reducer combining(DType dtype) const;
  State operands_at(const Registers& registers, int point) const;
  Expr is_term(const Registers& registers, int point) const;
  State combine_all(const std::vector<State>& states) const;
  State first_extreme_of(const std::vector<State>& states) const;
  State narrow_sum_of(const std::vector<State>& states) const;

  Builder* builder_;
  const TileOp* op_;
  Op combiner_;
  DType dtype_;  // that it combines
  DType position_dtype_;
  Processor processor_;
  bool sums_narrow_integers_;
  std::optional<CentredSum> centred_;
};

// States in memory, with an array for each part.
class StateArray {
 public:
  // `allocate` makes the array of each part.
  StateArray(State like, const std::function<Expr(DType)>& allocate);
  static StateArray in_scratch(const Reducer& reducer, KernelParameters& parameters, const Size& count);
  static StateArray local(const Reducer& reducer, const std::string& name, int64_t count);

  State load(Expr index, scalar::Flags flags = {}) const;
  void store(Expr index, const State& state) const;

 private:
  State like_;
  std::vector<Expr> arrays_;
};

}  // namespace ingot::codegen
