#include "codegen/cuda/product_kernels.h"

#include <algorithm>

#include "codegen/cuda/small_product.h"
#include "codegen/cuda/thin_product.h"

namespace ingot::codegen::cuda {

ProductKernels kernels_for(const Step& step, const Schedule& schedule) {
  if (step.place != Place::Device) return {};
  const auto& product = std::get<ProductStep>(step.work);
  const Buffer& result = schedule.buffers[product.result];
  const bool is_real = result.dtype == DType::F32 || result.dtype == DType::F64;
  // Alone, a product waits for no launch but its own.
  const auto is_other_work = [&](const Step& other) {
    return &other != &step && !std::holds_alternative<TransferStep>(other.work);
  };
  ProductKernels kernels{.is_ever_small = is_real && result.shape.size() == 2 &&
                                          std::ranges::any_of(schedule.steps, is_other_work) &&
                                          !needs_of_small_product(product).is_impossible()};

  // The others are for rare shapes, and cost compile time. A square matrix has none of those.
  constexpr size_t most_steps = 16;
  const bool is_square = std::ranges::count(std::span(result.shape).last(2), product.left.shape.back()) == 2;
  if (schedule.steps.size() > most_steps || is_half(result.dtype) || (is_square && result.shape.size() == 2))
    return kernels;
  // Among many products, only the kernel that gains the most is worth its compile time.
  constexpr int most_products = 3;
  const auto is_product = [](const Step& other) { return std::holds_alternative<ProductStep>(other.work); };
  const bool may_be_narrow = is_real && std::ranges::count_if(schedule.steps, is_product) <= most_products;
  const auto add_if_possible = [&](Proportion proportion) {
    if (!needs_of_panel_product(product, result, proportion).is_impossible()) kernels.in_panels.push_back(proportion);
  };
  if (may_be_narrow) add_if_possible(Proportion::Narrow);
  if (is_real) add_if_possible(Proportion::Deep);
  kernels.thin_terms = terms_of_thin_kernels(product, result.shape);
  // Panels take all with more terms, unless a batch has several axes that do not lie as one.
  if (may_be_narrow && result.shape.size() <= 3)
    std::erase_if(kernels.thin_terms, [](int terms) { return terms > few_terms; });
  return kernels;
}

std::vector<Variant> lower_product(scalar::Module& module, const std::string& name, const ProductStep& product,
                                   std::span<const Buffer> buffers, const ProductKernels& kernels) {
  std::vector<Variant> variants;
  if (kernels.is_ever_small) variants.push_back(lower_small_product(module, name + "_small", product, buffers));
  for (const Proportion proportion : kernels.in_panels)
    variants.push_back(lower_panel_product(module, name + (proportion == Proportion::Deep ? "_deep" : "_narrow"),
                                           product, buffers, proportion));
  for (const int terms : kernels.thin_terms)
    std::ranges::move(lower_thin_product(module, name + "_thin", product, buffers, terms),
                      std::back_inserter(variants));
  return variants;
}

}  // namespace ingot::codegen::cuda
