// A thread adds up some of the terms of a square *patch* of the result, straight from global memory. The fewer patches
// there are, the more lanes share each. Their sums meet in shared memory, in a fixed order.
#include "codegen/cuda/small_product.h"

#include <algorithm>

#include "codegen/cuda/barriers.h"
#include "codegen/cuda/panels.h"
#include "codegen/lower/sizes.h"

namespace ingot::codegen::cuda {
namespace {

using scalar::Code;

constexpr int log2_threads = 8;
constexpr int threads = 1 << log2_threads;
constexpr int side = 4;
constexpr int patch_size = side * side;
constexpr int terms_in_flight = 4;
constexpr int most_lanes = 64;
constexpr int enough_threads = 1 << 16;
constexpr int board_stride = threads + 8;  // so that a row of patches is read from different banks

// Beyond these, cuBLAS is the quicker.
constexpr int64_t most_patches = 1 << 14;
constexpr int64_t most_inner = 2048;
constexpr int64_t most_terms = 1 << 24;

struct Matrix {
  int buffer;
  Layout layout;
};

Size patches_of(const ProductStep& product) {
  return ceil_divide(product.left.shape[0], side) * ceil_divide(product.right.shape[1], side);
}

class ProductWriter {
 public:
  ProductWriter(const ProductStep& product, std::span<const Buffer> buffers, Variant& variant)
      : product_(product), buffers_(buffers), variant_(variant) {}

  void write(scalar::Function& function) {
    choose_blocks();
    variant_.starts_early = true;
    variant_.threads = function.most_threads = threads;

    Builder builder(function);
    const TileProgram outline{.stores = {{.buffer = product_.result}}};
    KernelParameters parameters(builder, variant_, buffers_, outline, DType::I64);
    parameters_ = &parameters;
    builder.call("await_earlier_kernels", {});
    thread_ = convert(builder.symbol("threadIdx.x", {DType::U32}), DType::I64).named("thread");
    block_ = convert(builder.symbol("blockIdx.x", {DType::U32}), DType::I64);
    log2_patches_ = (log2_threads - index(lanes_.exponent, "log2_lanes")).named("log2_patches");
    const Expr board = builder.array("board", dtype_, int64_t{patch_size} * board_stride, {.is_shared = true});
    for (int element = 0; const scalar::Variable& sum : add_up())
      builder.store(board, thread_ + element++ * board_stride, {sum.get()});
    builder.loop("output", thread_, patch_size << log2_patches_, index(threads),
                 [&](Expr output) { finish(board, output); });
  }

 private:
  void choose_blocks() {
    const Size useful = min(ceil_divide(inner_, terms_in_flight), floor_divide(enough_threads, max(patches_, 1)));
    lanes_ = variant_.power_of_two("lanes", min(useful, most_lanes));
    variant_.blocks = ceil_divide(patches_ * lanes_.value, threads);
  }

  Builder& builder() const { return parameters_->builder(); }
  Expr index(const Size& size, const std::string& name = {}) const { return parameters_->size(size, name); }
  Expr within_block(Expr patch) const { return patch & ((1 << log2_patches_) - 1); }

  // The first row and column of one of the block's patches.
  std::pair<Expr, Expr> corner(Expr patch) const {
    const Expr number = convert((block_ << log2_patches_) + patch, DType::I32);
    const Expr across = convert(index(ceil_divide(columns_, side), "patches_across"), DType::I32);
    const Expr down = divide_nonnegative(Code::Divide, number, across);
    return {convert(down * side, DType::I64), convert((number - down * across) * side, DType::I64)};
  }

  Matrix matrix(const BufferView& view) const {
    return {view.buffer, layout_of_operand(view, buffers_[view.buffer], variant_.requirements)};
  }

  // Zero, unless the term exists.
  Expr load(const Matrix& matrix, Expr row, Expr column, Expr exists) const {
    const auto& [start, strides] = matrix.layout;
    const Expr offset =
        index(start, "start") + row * index(strides[0], "stride") + column * index(strides[1], "stride");
    return builder().load_lanes(parameters_->buffer(matrix.buffer), offset, 1, exists, {.is_stable = true})[0];
  }

  // A patch that overhangs the result repeats its last row or column.
  std::vector<scalar::Variable> add_up() const {
    const Matrix left = matrix(product_.left);
    const Matrix right = matrix(product_.right);
    const auto [top, leftmost] = corner(within_block(thread_));
    const Expr lanes = index(lanes_.value, "lanes");
    const Expr inner = index(inner_, "inner");
    std::vector<scalar::Variable> sums;
    sums.reserve(patch_size);
    while (sums.size() < patch_size) sums.push_back(builder().variable("sum", builder().constant(0.0, dtype_)));
    builder().loop("first", thread_ >> log2_patches_, inner, lanes * terms_in_flight, [&](Expr first) {
      std::vector<Expr> a;
      std::vector<Expr> b;
      for (int i = 0; i < terms_in_flight * side; ++i) {
        const Expr k = (first + lanes * (i / side)).named("k");
        a.push_back(load(left, minimum(top + i % side, index(rows_, "rows") - 1), k, k < inner));
        b.push_back(load(right, k, minimum(leftmost + i % side, index(columns_, "columns") - 1), k < inner));
      }
      for (int element = 0; element < patch_size; ++element) {
        Expr sum = sums[element].get();
        for (int term = 0; term < terms_in_flight; ++term)
          sum = sum + a[term * side + element / side] * b[term * side + element % side];
        sums[element].set(sum);
      }
    });
    return sums;
  }

  // Neighbouring threads have neighbouring columns.
  void finish(Expr board, Expr output) const {
    const Expr across = output & (side - 1);
    const Expr patch = within_block(output / side);
    const Expr down = (output / side) >> log2_patches_;
    const Expr start = (down * side + across) * board_stride;
    const scalar::Variable total = builder().variable("total", builder().constant(0.0, dtype_));
    builder().loop("lane", index(0), index(lanes_.value, "lanes"), index(1), [&](Expr lane) {
      total.set(total.get() + builder().load(board, start + patch + (lane << log2_patches_)));
    });
    const auto [top, leftmost] = corner(patch);
    const Expr row = top + down;
    const Expr column = leftmost + across;
    builder().when((row < index(rows_, "rows")) & (column < index(columns_, "columns")), [&] {
      const Expr value = product_.scale ? total.get() * parameters_->immediate(product_.scale).real() : total.get();
      builder().store(parameters_->buffer(product_.result), row * index(columns_) + column, {value});
    });
  }

  const ProductStep& product_;
  std::span<const Buffer> buffers_;
  Variant& variant_;
  DType dtype_ = buffers_[product_.result].dtype;
  Size rows_ = product_.left.shape[0], inner_ = product_.left.shape[1], columns_ = product_.right.shape[1];
  Size patches_ = patches_of(product_);
  PowerOfTwo lanes_;
  KernelParameters* parameters_ = nullptr;
  Expr block_, thread_;
  Expr log2_patches_;  // of a block
};

}  // namespace

Requirements needs_of_small_product(const ProductStep& product) {
  const Size& inner = product.left.shape[1];
  const Size patches = patches_of(product);
  Requirements requirements;
  requirements.at_most(1, inner);
  requirements.at_most(inner, most_inner);
  requirements.at_most(patches, most_patches);
  requirements.at_most(min(patches, most_patches) * min(inner, most_inner) * patch_size, most_terms);
  return requirements;
}

Variant lower_small_product(scalar::Module& module, const std::string& name, const ProductStep& product,
                            std::span<const Buffer> buffers) {
  Variant variant{.requirements = needs_of_small_product(product)};
  scalar::Function& function = module.add_function(name, scalar::Function::Kind::CudaKernel);
  ProductWriter(product, buffers, variant).write(function);
  remove_dead_code(function);
  place_barriers(function);
  variant.adopt(function);
  variant.number = std::ssize(module.functions) - 1;
  return variant;
}

}  // namespace ingot::codegen::cuda
