// A kernel for matrix products with few results, on which cuBLAS spends several launches or leaves most of its tiles
// empty.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

enum class Depth : uint8_t {
  Shallow,  // so few terms that only latency counts
  Deep,     // so many that blocks share each result, as in the covariances of a few long columns
};

// For a product of two matrices in f32 or f64.
Requirements needs_of_small_product(const ProductStep& product, DType dtype, Depth depth);

// Adds it to the module.
Variant lower_small_product(scalar::Module& module, const std::string& name, const ProductStep& product,
                            std::span<const Buffer> buffers, Depth depth);

}  // namespace ingot::codegen::cuda
