#include "passes/fuse/products.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/build.h"
#include "ir/index_map.h"
#include "passes/fuse/anchors.h"
#include "passes/fuse/capacity.h"
#include "passes/fuse/pairs.h"
#include "passes/fuse/settle.h"

namespace ingot {
namespace {

// A product with a vector is bound by memory, where generated code does as well and fuses with its neighbours.
bool suits_library(Value product) {
  const Shape& shape = product.shape();
  return is_inexact(product.dtype()) && shape.back() != 1 && shape[shape.size() - 2] != 1;
}

Value with_unit_axis(Value x, int axis) { return reshape(x, with_axis(x.shape(), axis, 1)); }

Value as_sum(Value a, Value b) {
  Shape all = a.shape();
  all.push_back(b.shape().back());
  const Value terms = broadcast(with_unit_axis(a, a.rank()), all) * broadcast(with_unit_axis(b, b.rank() - 2), all);
  return reduce(Op::Reduce, Op::Add, terms, {a.rank() - 1});
}

// Null, unless the matrices fit on chip. With a small right operand, each row of the left one is such a matrix.
Value as_small_product(Value a, Value b) {
  constexpr int64_t most_terms = 1 << 16;
  constexpr int64_t largest_shared_operand = 1024;
  const auto fits = [](Value x, int64_t bytes) {
    return capacity::fits(std::span(x.shape()).last(2), x.dtype(), bytes);
  };
  const Value product = matmul(a, b);
  if (std::ranges::all_of(std::array{a, b, product}, [&](Value x) { return fits(x, capacity::largest_matrix); }) &&
      *ingot::product(std::span(a.shape()).last(2)).constant() * *b.shape().back().constant() <= most_terms)
    return a.graph().add({Op::SmallMatmul, {a, b}, product.type()});
  if (!fits(b, largest_shared_operand)) return {};
  const Value rows = with_unit_axis(a, a.rank() - 1);
  Shape repeated = a.shape();
  repeated.push_back(b.shape().back());
  const Value each = as_small_product(rows, broadcast(with_unit_axis(b, b.rank() - 2), repeated));
  return reshape(each, product.shape());
}

// In the new graph, where the routines that go to a library are calls already.
bool comes_from_tiles(Value x, int depth = 0) {
  constexpr int deepest = 6;
  if (kind(x.op()) == OpKind::Routine) return true;
  return (kind(x.op()) == OpKind::Elementwise || kind(x.op()) == OpKind::View) && depth < deepest &&
         std::ranges::any_of(x->operands, [&](Value operand) { return comes_from_tiles(operand, depth + 1); });
}

// A CPU's BLAS takes longer to begin such a product than to make it. But if a batch has a common right operand, it
// begins only one.
bool is_worth_packing(Value a, Value b) {
  constexpr int64_t most_terms = 1024;
  const auto fits = [](Value x) {
    return capacity::fits(std::span(x.shape()).last(2), x.dtype(), capacity::largest_packed_matrix);
  };
  return std::ranges::all_of(std::array{a, b, matmul(a, b)}, fits) &&
         (product(std::span(a.shape()).last(2)) * b.shape().back()).bounds().high <= most_terms &&
         (capacity::may_fill_a_pack(b) || (capacity::may_fill_a_pack(a) && comes_from_tiles(a)));
}

bool is_given(Value operand) { return kind(analyse_operand(operand).base.op()) == OpKind::Leaf; }

bool is_output(const Function& function, Value product) {
  return std::ranges::any_of(function.outputs, [&](const Output& output) {
    return holder_of(is_swap(output.value) ? output.value[0] : output.value) == product;
  });
}

// With nothing to fuse with, only a product that is bound by memory does as well as the library, which has tensor cores
// for doubles.
bool is_better_alone(const Function& function, Value product) {
  constexpr int64_t most_light_results = 1024;
  constexpr int64_t most_light_wide_terms = 14'000;
  const std::optional<int64_t> results = capacity::constant_count(std::span(product.shape()).last(2));
  const std::optional<int64_t> terms = product[0].shape().back().constant();
  if (!results || !terms || !is_given(product[0]) || !is_given(product[1])) return false;
  if (!is_output(function, product)) return false;
  if (*results > most_light_results) return true;
  // With c64 the library's lead is so slight that any other use of the result outweighs it.
  return *results * *terms > most_light_wide_terms &&
         (is_double(product.dtype()) || (is_complex(product.dtype()) && count_uses(function)[product] == 1));
}

// A library would need all pairs of a set in memory, to weigh a few coordinates with them. Halves would round each
// term.
bool weighs_with_pairs(const Function& function, Value product, Value a, Value b, const CostModel& cost) {
  constexpr int64_t most_coordinates = 8;
  constexpr int most_uses = 4;  // of pairs that are quicker computed again than stored
  const auto is_few = [&](const Size& size) { return size.constant() && size.constant() <= most_coordinates; };
  const auto are_pairs = [&](Value old, Value x) {
    const Value base = analyse_operand(old).base;
    return kind(base.op()) == OpKind::Elementwise && has_small_sources(x, cost) &&
           std::ranges::count(function.outputs, base, &Output::value) == 0 && count_uses(function)[base] <= most_uses;
  };
  return !is_half(product.dtype()) && ((is_few(product.shape().back()) && are_pairs(product[0], a)) ||
                                       (is_few(product.shape().end()[-2]) && are_pairs(product[1], b)));
}

// Either each element has so few terms that its consumers had best compute it, as for distances by |x|^2 + |y|^2 - 2 x
// y, or there are so few elements that their sums had best compute an operand.
bool is_worth_fusing(const Function& function, Value product, Value a, Value b) {
  constexpr int64_t most_terms = 4;
  constexpr int64_t most_results = 32;
  const std::optional<int64_t> terms = product[0].shape().back().constant();
  const std::optional<int64_t> results = capacity::constant_count(std::span(product.shape()).last(2));
  if (is_half(product.dtype())) return false;
  if (terms && terms <= most_terms) return !is_output(function, product);
  const auto is_stored = [](Value x) { return is_given(x) || analyse_operand(x).base.op() == Op::Matmul; };
  return product.place() == Place::Device && results && results <= most_results && !(is_stored(a) && is_stored(b));
}

// A BLAS conjugates only what it also transposes. Where the other operand is transposed, the conjugates change sides,
// and the result is conjugated in place of a larger operand.
bool gains_from_conjugates(Value product, const CostModel& cost) {
  const auto is_copied = [](Value x) { return analyse_operand(x).base.op() == Op::Conjugate; };
  const auto is_transposed = [](Value x) {
    return is_swap(x) && analyse_operand(x).base == x[0] && x[0].op() != Op::Conjugate;
  };
  return std::ranges::any_of(std::array{0, 1}, [&](int side) {
    const Value x = product[side];
    return x.op() == Op::Conjugate && is_copied(x) && is_transposed(product[1 - side]) &&
           cost.elements(product) < cost.elements(x);
  });
}

Value with_conjugates_moved(Value a, Value b) {
  const auto conjugated = [](Value x) { return x.op() == Op::Conjugate ? x[0] : of(Op::Conjugate, x); };
  return of(Op::Conjugate, matmul(conjugated(a), conjugated(b)));
}

// Null, if the product is best as it is. `a` and `b` are its operands in the new graph.
Value quicker_form(const Function& function, Value product, Value a, Value b, const CostModel& cost) {
  if (weighs_with_pairs(function, product, a, b, cost)) return as_sum(a, b);
  if (!suits_library(product)) return {};
  if (product.place() == Place::Device && !is_better_alone(function, product))
    if (const Value small = as_small_product(a, b)) return small;
  if (is_worth_fusing(function, product, a, b)) return as_sum(a, b);
  if (product.place() == Place::Host && is_worth_packing(a, b)) return as_small_product(a, b);
  return gains_from_conjugates(product, cost) ? with_conjugates_moved(a, b) : Value();
}

Value without_library(Value product, Value a, Value b) {
  if (!suits_library(product)) return as_sum(a, b);
  // A CPU's BLAS has no two-byte floats.
  return cast(matmul(cast(a, DType::F32), cast(b, DType::F32)), product.dtype());
}

// What multiplies a tensor by an immediate scalar, or divides it by one.
std::optional<size_t> scaled_operand(Value node) {
  if (node.op() == Op::Negative && is_float(node.dtype())) return 0;
  if (node.op() != Op::Multiply && node.op() != Op::Divide) return std::nullopt;
  if (node[1].place() == Place::Immediate) return 0;
  return node.op() == Op::Multiply && node[0].place() == Place::Immediate ? std::optional(1) : std::nullopt;
}

class Folding {
 public:
  explicit Folding(const Function& function) : uses_(count_uses(function)), is_product_(*function.graph) {}

  Value visit(Graph& graph, Value old, std::vector<Value> operands) {
    const Value node = rebuild(graph, old, std::move(operands));
    if (old.op() == Op::Matmul) {
      is_product_[old] = true;
      Value scale;
      const Value a = strip_scalings(node[0], scale);
      const Value b = strip_scalings(node[1], scale);
      return with_scale(a, b, scale ? unless_empty(scale, a.shape().back()) : scale, old.place());
    }
    const std::optional<size_t> inner = kind(old.op()) == OpKind::View ? 0 : scaled_operand(old);
    if (!inner || !is_product_[old[*inner]] || uses_[old[*inner]] > 1) return node;
    if (kind(old.op()) == OpKind::View && old.op() != Op::Reshape && old.op() != Op::Transpose) return node;
    is_product_[old] = true;
    if (kind(old.op()) != OpKind::View) return scale_result(node[*inner], node);
    if (node[0].op() != Op::Matmul || !is_swap(node)) return node;
    const Value product = node[0];
    return with_scale(transposed(product[1]), transposed(product[0]), scale_of(product), old.place());
  }

 private:
  static Value scale_of(Value product) { return product->operands.size() > 2 ? product[2] : Value(); }
  static Value transposed(Value x) { return settle(swap_last_axes(x), x.place()); }

  static Value with_scale(Value a, Value b, Value scale, Place place) {
    Node product = *matmul(a, b);
    product.place = place;
    if (scale) product.operands.push_back(settle(scale, place));
    return a.graph().add(std::move(product));
  }

  // `scale`, or 1 if that is null, with what `scaling` does to its tensor done to it. A BLAS takes f32 for halves.
  static Value scaled(Value scale, Value scaling) {
    const DType dtype = is_half(scaling.dtype()) ? DType::F32 : scaling.dtype();
    const Value before = scale ? scale : constant(scaling.graph(), 1.0, dtype);
    if (scaling.op() == Op::Negative) return -before;
    const Value factor = cast(scaling[1 - *scaled_operand(scaling)], dtype);
    if (scaling.op() == Op::Divide) return before / factor;
    return scale ? scale * factor : factor;
  }

  // With no terms the product is 0, even if a factor of its operands is infinite.
  static Value unless_empty(Value scale, const Size& inner) {
    if (inner.bounds().low > 0 ||
        (scale.op() == Op::Constant && std::isfinite(std::abs(to_complex(scale.attributes().literal)))))
      return scale;
    const Value terms = size_value(scale.graph(), inner, Origin::Data);
    return where(elementwise(Op::Equal, {terms, constant_like(terms, Integer{0})}), constant_like(scale, 1.0), scale);
  }

  static Value strip_scalings(Value operand, Value& scale) {
    if (operand.place() == Place::Immediate) return operand;
    if (kind(operand.op()) == OpKind::View)
      return rebuild(operand.graph(), operand, {strip_scalings(operand[0], scale)});
    const std::optional<size_t> inner = scaled_operand(operand);
    if (!inner) return operand;
    scale = scaled(scale, operand);
    return strip_scalings(operand[*inner], scale);
  }

  static Value scale_result(Value result, Value scaling) {
    if (result.op() != Op::Matmul) return rebuild(result.graph(), result, {scale_result(result[0], scaling)});
    return with_scale(result[0], result[1], scaled(scale_of(result), scaling), result.place());
  }

  NodeMap<int> uses_;
  NodeMap<bool> is_product_;  // its image is a product, perhaps reshaped or transposed
};

bool suits_blas(const BufferView& view, const Shape& base) {
  const std::optional<Layout> layout = layout_of(view, dense_strides(base));
  if (!layout) return false;
  const auto is_major = [&](size_t outer, size_t inner) {
    return (view.shape[inner] == 1 || layout->strides[inner] == 1) &&
           (view.shape[outer] == 1 || provably_nonnegative(layout->strides[outer] - view.shape[inner]));
  };
  const size_t columns = view.shape.size() - 1;
  return is_major(columns, columns - 1) || (!view.conjugated && is_major(columns - 1, columns));
}

}  // namespace

Function prepare_products(const Function& function, const PassOptions& options) {
  const CostModel cost(function);
  Function prepared = rewrite(function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    if (old.op() != Op::Matmul) return rebuild(graph, old, std::move(operands));
    if (const Value better = options.optimize ? quicker_form(function, old, operands[0], operands[1], cost) : Value())
      return settle(better, old.place());
    const bool lacks_routine = old.place() == Place::Host && is_half(old.dtype());
    if (suits_library(old) && !lacks_routine) return rebuild(graph, old, std::move(operands));
    return settle(without_library(old, operands[0], operands[1]), old.place());
  });
  if (!options.optimize) return prepared;
  Folding folding(prepared);
  return rewrite(prepared, [&](Graph& graph, Value old, std::vector<Value> operands) {
    return folding.visit(graph, old, std::move(operands));
  });
}

ProductOperand analyse_operand(Value operand) {
  ProductOperand current{operand, {.index = make_index(operand.shape(), "i"), .shape = operand.shape()}};
  ProductOperand best = current;
  while ((kind(current.base.op()) == OpKind::View || current.base.op() == Op::Conjugate) &&
         current.base[0].rank() > 0) {
    if (current.base.op() == Op::Conjugate)
      current.view.conjugated ^= is_complex(operand.dtype());
    else
      current.view.index = source_index(current.base, current.view.index);
    current.between.push_back(current.base);
    current.base = current.base[0];
    if (suits_blas(current.view, current.base.shape())) best = current;
  }
  return best;
}

std::string routine_name(Value product) {
  const DType dtype = product.dtype();
  const size_t letter = (is_complex(dtype) ? 2 : 0) + (is_double(dtype) ? 1 : 0);
  if (product.place() == Place::Host) return text("cblas_{}gemm", "sdcz"[letter]);
  const char* batched = product.rank() > 2 ? "StridedBatched" : "";
  return is_half(dtype) ? text("cublasGemm{}Ex", batched) : text("cublas{}gemm{}", "SDCZ"[letter], batched);
}

}  // namespace ingot
