// Neighbouring points of a stencil need much the same values, and so do the components of a short vector. A kernel that
// computes a *strip* of such points together computes those values once: it is a tile with a halo, held in registers.
#pragma once

#include "passes/fuse/cost.h"

namespace ingot {

// Whether one strip can take a whole axis of this extent.
bool is_short(const Size& extent);

// Sets the strip of the axis along which that saves most, if there is one. It may first cut an axis into
// pieces, as for the halves of a concatenation. Gives the time that the kernel then takes.
double choose_strips(TileProgram& program, const CostModel& cost, Place place);

// Of these anchors, which come each after its operands, drops those that their readers had better compute in strips.
void recompute_in_strips(const Function& function, const CostModel& cost, const std::vector<Value>& chosen,
                         NodeMap<bool>& is_anchor);

}  // namespace ingot
