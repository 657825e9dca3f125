// The generated kernels that a library product has for the sizes at which cuBLAS is slow. The call chooses.
#pragma once

#include "codegen/cuda/panel_product.h"

namespace ingot::codegen::cuda {

struct ProductKernels {
  bool is_ever_small = false;
  std::vector<Proportion> in_panels;
  std::vector<int> thin_terms;  // the most that each thin kernel takes
};

// Of a step that is a product.
ProductKernels kernels_for(const Step& step, const Schedule& schedule);

// Adds them to the module, in the order in which a call tries them.
std::vector<Variant> lower_product(scalar::Module& module, const std::string& name, const ProductStep& product,
                                   std::span<const Buffer> buffers, const ProductKernels& kernels);

}  // namespace ingot::codegen::cuda
