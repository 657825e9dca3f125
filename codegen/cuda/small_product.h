// A kernel for matrix products so small that only latency counts, on which cuBLAS spends several launches.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

// For a product of two matrices in f32 or f64.
Requirements needs_of_small_product(const ProductStep& product);

// Adds it to the module.
Variant lower_small_product(scalar::Module& module, const std::string& name, const ProductStep& product,
                            std::span<const Buffer> buffers);

}  // namespace ingot::codegen::cuda
