// A Tile program with tiles on the CPU, one pack of its grid at a time. It has no transforms, and no trips.
#pragma once

#include "codegen/host/cpu_pack.h"

namespace ingot::codegen::host {

// That the program goes through for each point of the grid.
int64_t elements_of_a_member(const TileProgram& program);

// `first` is the position of the first member in the grid.
void write_pack(const Registers::Setting& setting, const Pack& pack, Expr first);

}  // namespace ingot::codegen::host
