// Whether a variant counts in 32 bits or in 64, and what 32 ask of the call.
#pragma once

#include "codegen/cuda/layout.h"

namespace ingot::codegen::cuda {

enum class IndexWidth : uint8_t {
  Narrow,
  WideOffsets,  // each axis fits 32 bits, though their product may not
  Wide,
};

// For an addressed program.
IndexWidth index_width(const TileProgram& program, Tier tier);
void require_indices_to_fit(const TileProgram& program, std::span<const Buffer> buffers, IndexWidth width,
                            Requirements& requirements);
// For a variant that has been written.
void require_arguments_to_fit(Variant& variant, IndexWidth width);

}  // namespace ingot::codegen::cuda
