// A scatter of many terms into few sums, as for a histogram. In global memory its atomic additions would queue, so each
// block has *bins* of its own in shared memory, and adds those to the sums at its end.
#pragma once

#include "codegen/cuda/chunks.h"

namespace ingot::codegen::cuda {

bool suits_bins(const TileProgram& program);

// In place of choose_blocks. Also lays the bins out, and adds what they need to the variant's requirements.
void lay_out_bins(const TileProgram& program, std::span<const Buffer> buffers, KernelLayout& layout, Variant& variant);

void write_binned(const Registers::Setting& setting, const KernelLayout& layout, const Lanes& lanes, Chunks& chunks,
                  Expr block);

}  // namespace ingot::codegen::cuda
