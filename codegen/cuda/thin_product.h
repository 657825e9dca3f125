// A kernel for very many dot products of a few terms each, as where tiny matrices are multiplied in a batch.
// Only memory bounds those, and cuBLAS's tiles would be nearly empty.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

constexpr int few_terms = 4;  // the most that the first such kernel takes

// The most terms of each such kernel that a call might take.
std::vector<int> terms_of_thin_kernels(const ProductStep& product, const Shape& result);

// Adds one to the module, unless its constants rule it out.
std::vector<Variant> lower_thin_product(scalar::Module& module, const std::string& name, const ProductStep& product,
                                        std::span<const Buffer> buffers, int terms);

}  // namespace ingot::codegen::cuda
