#include "codegen/cuda/thin_product.h"

#include "codegen/cuda/kernel.h"
#include "ir/index_map.h"

namespace ingot::codegen::cuda {
namespace {

using Kind = TileOp::Kind;

// Beyond these, cuBLAS is the quicker.
void require_thinness(const ProductStep& product, const Shape& result, int terms, Requirements& requirements) {
  const Size& inner = product.left.shape.back();
  const bool are_few = terms == few_terms;
  requirements.at_most(inner, terms);
  requirements.at_most(are_few ? 0 : few_terms + 1, inner);
  requirements.at_most(min(result.rbegin()[0], result.rbegin()[1]), are_few ? 16 : 8);
  requirements.at_most(are_few ? 1 << 14 : 1 << 17, ingot::product(result));
}

// A map over the result, with all terms written out. Those beyond the last are zero.
TileProgram as_map(const ProductStep& product, const Buffer& result, int terms) {
  const Index index = make_index(result.shape, "i");
  const Size& inner = product.left.shape.back();
  TileProgram program = tile_over(index);
  const auto apply = [&](Op op, std::vector<int> operands) {
    return program.add({Kind::Map, result.dtype, std::move(operands), op});
  };
  const auto load = [&](const BufferView& view, size_t inner_axis, int term) {
    Index at = index;
    at[inner_axis] = term;
    TileOp op{.kind = Kind::Load, .dtype = result.dtype, .buffer = view.buffer, .guard = inner - 1 - term};
    for (const Size& position : view.index) op.index.push_back(substitute(position, make_index(view.shape, "i"), at));
    const int element = program.add(std::move(op));
    return view.conjugated ? apply(Op::Conjugate, {element}) : element;
  };
  const auto term = [&](int number) {
    return apply(Op::Multiply,
                 {load(product.left, index.size() - 1, number), load(product.right, index.size() - 2, number)});
  };
  // NumPy's sum of -0 is 0.
  int sum = apply(Op::Cast, {program.add({.kind = Kind::Position, .dtype = DType::I64, .index = {0}})});
  for (int number = 0; number < std::min<int64_t>(terms, inner.bounds().high); ++number)
    sum = apply(Op::Add, {sum, term(number)});
  if (product.scale)
    sum = apply(Op::Multiply,
                {sum, program.add({.kind = Kind::Immediate, .dtype = product.scale.dtype(), .node = product.scale})});
  program.store(product.result, index, sum);
  return program;
}

}  // namespace

// With twice the terms, only a batch gains.
std::vector<int> terms_of_thin_kernels(const ProductStep& product, const Shape& result) {
  std::vector<int> possible = result.size() > 2 ? std::vector{few_terms, 2 * few_terms} : std::vector{few_terms};
  std::erase_if(possible, [&](int terms) {
    Requirements requirements;
    require_thinness(product, result, terms, requirements);
    return requirements.is_impossible();
  });
  return possible;
}

std::vector<Variant> lower_thin_product(scalar::Module& module, const std::string& name, const ProductStep& product,
                                        std::span<const Buffer> buffers, int terms) {
  const Buffer& result = buffers[product.result];
  std::vector<Variant> variants = lower_for_dense_tensors(module, name, as_map(product, result, terms), buffers);
  for (Variant& variant : variants) require_thinness(product, result.shape, terms, variant.requirements);
  return variants;
}

}  // namespace ingot::codegen::cuda
