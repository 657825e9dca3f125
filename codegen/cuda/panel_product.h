// Kernels for the large products in f32 or f64 that only memory bounds, and that would leave cuBLAS's tiles nearly
// empty. A block copies a panel of each operand, and a thread multiplies a group of each into a *patch* of the result.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

enum class Proportion : uint8_t {
  Narrow,  // few terms and a short side, as where points are projected or small matrices are multiplied in a batch
  Deep,    // many terms and a short side, as in the covariances of a few long columns or the scores of a few classes
};

Requirements needs_of_panel_product(const ProductStep& product, const Buffer& result, Proportion proportion);

// Adds it to the module.
Variant lower_panel_product(scalar::Module& module, const std::string& name, const ProductStep& product,
                            std::span<const Buffer> buffers, Proportion proportion);

}  // namespace ingot::codegen::cuda
