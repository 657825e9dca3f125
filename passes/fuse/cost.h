// Estimates of time, by which fusion chooses. Sizes are not known until the call, so they are taken to be large.
#pragma once

#include "ir/function.h"
#include "ir/tile.h"

namespace ingot {

// Seconds. Only their ratios matter.
struct Machine {
  double per_instruction, per_byte, per_launch;
};
const Machine& machine_of(Place place);

// Of an op on one element.
double instructions_of(Op op, DType dtype);

class CostModel {
 public:
  explicit CostModel(const Function& function);

  double estimate(const Size& size) const;
  double elements(Value node) const;
  // Of a kernel without tiles.
  double seconds(const TileProgram& program, Place place) const;

 private:
  double typical_size_;
};

}  // namespace ingot
