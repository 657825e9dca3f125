// Which variants a program may have.
#pragma once

#include "codegen/cuda/kernel.h"
#include "codegen/cuda/tier.h"
#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {

struct Form {
  Tier tier;
  Strides strides;
  Effort effort = Effort::Lavish;  // the least that has it
  bool is_in_strips = false;       // see stencils.h

  // The least at which it has legs, if it gains from them.
  std::optional<Effort> effort_of_legs() const;
  std::string name() const;
};

// In the order in which a call tries them.
std::vector<Form> forms_for(const TileProgram& program, std::span<const Buffer> buffers, Effort effort, Rows rows);

}  // namespace ingot::codegen::cuda
