// Totals over slabs. After the walks, the threads form *lines* as long as a row, which take turns at the slab's rows.
// So each thread keeps to one column, where it makes the stores and adds to its totals.
#pragma once

#include "codegen/cuda/chunks.h"

namespace ingot::codegen::cuda {

// For a layout that has its slabs.
void lay_out_slab_totals(const TileProgram& program, const KernelLayout& layout, Variant& variant);

void write_slab_totals(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks,
                       Expr share);

}  // namespace ingot::codegen::cuda
