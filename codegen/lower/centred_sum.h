// A sum of terms about a centre that an earlier pass over the row finds: of exp(rate * (x - centre)), as in a softmax,
// or of |x - centre|^2, as in a variance. It can be taken in that pass, about centres that move as the data comes in.
#pragma once

#include "codegen/lower/registers.h"

namespace ingot::codegen {

class CentredSum {
 public:
  // Nothing, unless the op is such a sum.
  static std::optional<CentredSum> match(const TileProgram& program, int op);

  int op() const { return op_; }
  int value() const { return value_; }
  int centre() const { return centre_; }
  // Of the value, which the centre comes from.
  int reduction() const { return reduction_; }
  bool is_of_exponentials() const { return rate_.has_value(); }

  // On states, as in Reducer. `combine` is not symmetric in its rounding.
  State identity(Builder& builder) const;
  State add(const State& total, const Registers& registers, std::span<const int> points) const;
  State combine(const State& a, const State& b) const;
  Number about(const State& state, const Number& centre) const;
  // That of a sum of exponentials whose values have this maximum.
  static Expr centre_for(Expr maximum);

 private:
  CentredSum(DType dtype, int op, int value, int centre, int reduction, std::optional<double> rate)
      : dtype_(dtype), op_(op), value_(value), centre_(centre), reduction_(reduction), rate_(rate) {}

  Expr weight(Expr value, Expr centre) const;
  Expr growth(Expr from, Expr to) const;
  std::vector<Number> exponentials_about(Expr centre, std::span<const Number> values) const;
  State add_exponentials(State total, const Registers& registers, std::span<const int> points) const;
  State add_squares(const State& total, const Registers& registers, std::span<const int> points) const;

  DType dtype_;                          // of the values
  int op_, value_, centre_, reduction_;  // ops
  std::optional<double> rate_;           // none for squares
};

}  // namespace ingot::codegen
