// The state of a reduction or a scan, and how two states combine.
#pragma once

#include "codegen/lower/registers.h"

namespace ingot::codegen {

// A number's parts; for an ArgReduce, a value and its position.
using State = std::vector<Expr>;

class Reducer {
 public:
  Reducer(const Registers::Setting& setting, int op);

  // One that keeps a sum of floats in 64 bits.
  Reducer widened() const;
  // From the state of another reducer of the same op.
  State adopt(State state) const;

  State identity() const;
  // Of one point's operands. The identity, where the point does not exist.
  State of(const Registers& registers, int point) const;
  State combine(const State& earlier, const State& later) const;
  Number result(const State& state) const;

 private:
  Reducer combining(DType dtype) const;

  Builder* builder_;
  const TileOp* op_;
  DType dtype_;  // that it combines
  DType position_dtype_;
  Processor processor_;
};

// A reducer's states in memory, with an array for each part.
class StateArray {
 public:
  static StateArray in_scratch(const Reducer& reducer, KernelParameters& parameters, const Size& count);
  static StateArray local(const Reducer& reducer, const std::string& name, int64_t count);

  State load(Expr index, scalar::Flags flags = {}) const;
  void store(Expr index, const State& state) const;

 private:
  StateArray(const Reducer& reducer, const std::function<Expr(DType)>& allocate);

  State like_;
  std::vector<Expr> arrays_;
};

State select(Expr condition, State a, const State& b);

}  // namespace ingot::codegen
