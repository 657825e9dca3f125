#include "codegen/cuda/panel_product.h"

#include "codegen/cuda/index_width.h"
#include "codegen/cuda/lanes.h"
#include "codegen/cuda/panel_blocks.h"
#include "codegen/cuda/thin_product.h"

namespace ingot::codegen::cuda {
namespace {

constexpr int threads = PanelBlocks::threads;
constexpr int side = lines_in_a_group;

Size batch_of(const Buffer& result) { return product(std::span(result.shape).first(result.shape.size() - 2)); }

class ProductWriter {
 public:
  ProductWriter(const ProductStep& product, KernelParameters& parameters, Variant& variant, Proportion proportion)
      : product_(product), parameters_(parameters), variant_(variant), is_deep_(proportion == Proportion::Deep) {}

  void write() {
    builder_.call("await_earlier_kernels", {});
    variant_.shared_bytes = int64_t{blocks_.room} * byte_size(dtype_);
    is_deep_ ? place_deep_block() : place_narrow_block();
    const std::vector<scalar::Variable> sums = add_up();
    post(sums);
    store_results();
  }

 private:
  Expr index(const Size& size, const std::string& name = {}) const { return parameters_.size(size, name); }
  Expr wide(const Size& size) const { return parameters_.wide_size(size); }
  static Expr widened(Expr index) { return convert(index, DType::I64); }

  void place_narrow_block() {
    const Size down = ceil_divide(left_.groups(), blocks_.left.groups);
    const Size across = ceil_divide(right_.groups(), blocks_.right.groups);
    variant_.blocks = ceil_divide(batch_, blocks_.members) * down * across;
    const auto [rest, column] = parameters_.digits(block_, across);
    const auto [member, row] = parameters_.digits(rest, down);
    first_member_ = widened(member) * wide(blocks_.members);
    top_ = widened(row) * wide(side * blocks_.left.groups);
    leftmost_ = widened(column) * wide(side * blocks_.right.groups);
  }

  // Where it is split, a second round adds up the splits.
  void place_deep_block() {
    const Size is_split = min(blocks_.splits - 1, 1);
    const Size results = is_split * batch_ * left_.lines * right_.lines;
    const Size round = Variant::round_variable();
    variant_.rounds = 1 + is_split;
    variant_.blocks = (1 - round) * batch_ * blocks_.splits + round * ceil_divide(results, threads / warp_size);
    partials_ = parameters_.scratch(dtype_, results * blocks_.splits);
    builder_.when(index(round, "round") > 0, [&] { add_up_splits(index(results, "results")); });
    const auto [member, split] = parameters_.digits(block_, blocks_.splits, "splits");
    first_member_ = widened(member);
    split_ = split;
  }

  std::vector<scalar::Variable> add_up() const {
    std::vector<scalar::Variable> sums;
    sums.reserve(size_t{side} * side);
    while (std::ssize(sums) < int64_t{side} * side) sums.push_back(builder_.variable("sum", zero()));
    const auto take_panels = [&](Expr first) {
      const Expr terms = count_from(parameters_, first, inner_, blocks_.left.terms).named("terms");
      left_panel_.fetch({first_member_, top_, first}, members(), terms, thread_, threads);
      right_panel_.fetch({first_member_, leftmost_, first}, members(), terms, thread_, threads);
      builder_.call("await_copies", {});
      builder_.barrier();
      builder_.when(has_patch(), [&] { multiply(terms, sums); });
      builder_.barrier();
    };
    const Size step = blocks_.left.terms;
    if (is_deep_)
      builder_.loop("first", widened(split_) * wide(step), wide(inner_), wide(step * blocks_.splits), take_panels);
    else
      take_panels(wide(0));
    return sums;
  }

  Expr members() const { return is_deep_ ? index(1) : count_from(parameters_, first_member_, batch_, blocks_.members); }
  Expr has_patch() const { return layer_.slow < (is_deep_ ? index(blocks_.lanes.value, "lanes") : members()); }

  // A lane takes a unit of terms at once. They follow each other only if a panel needs that.
  void multiply(Expr terms, const std::vector<scalar::Variable>& sums) const {
    const int unit = left_.unit();
    const bool are_neighbours = left_.is_along_terms || right_.is_along_terms;
    const Size step = are_neighbours ? 1 : blocks_.lanes.value;
    const Expr lanes = index(blocks_.lanes.value, "lanes");
    const auto [member, lane] = is_deep_ ? std::pair(index(0), layer_.slow) : std::pair(layer_.slow, index(0));
    const auto take = [&, member = member](Expr first, int count) {
      const auto a = left_panel_.read(member, layer_.fast, first, step, count);
      const auto b = right_panel_.read(member, patch_.fast, first, step, count);
      for (int element = 0; element < side * side; ++element) {
        Expr sum = sums[element].get();
        for (int term = 0; term < count; ++term) sum = sum + a[term][element / side] * b[term][element % side];
        sums[element].set(sum);
      }
    };
    const Expr whole = terms & -(lanes * unit);
    builder_.loop("term", lane * (are_neighbours ? unit : 1), whole, lanes * unit,
                  [&](Expr term) { take(term, unit); });
    builder_.loop("term", whole + lane, terms, lanes, [&](Expr term) { take(term, 1); });
  }

  // The sums take the panels' place, in rows and columns.
  Expr place_of_sum(Expr layer, Expr row, Expr column) const {
    const Size pitch = side * blocks_.right.groups;
    return layer * index(in_odd_units(side * blocks_.left.groups * pitch, left_.unit()), "layer_pitch") +
           row * index(pitch) + column;
  }

  void post(const std::vector<scalar::Variable>& sums) const {
    const int together = right_panel_.has_neighbouring_lines() ? right_.unit() : 1;
    builder_.when(has_patch(), [&] {
      for (int first = 0; first < side * side; first += together) {
        std::vector<Expr> values(together);
        for (int i = 0; i < together; ++i) values[i] = sums[first + i].get();
        const Expr row = left_panel_.line(layer_.fast, first / side);
        builder_.store(pool_, place_of_sum(layer_.slow, row, right_panel_.line(patch_.fast, first % side)), values);
      }
    });
    builder_.barrier();
  }

  // Neighbouring threads have neighbouring results.
  void store_results() const {
    const Size most_rows = min(side * blocks_.left.groups, left_.lines);
    const Size most_columns = min(side * blocks_.right.groups, right_.lines);
    const Expr first = (first_member_ * wide(left_.lines) + top_) * wide(right_.lines) + leftmost_;
    const Expr result = advanced(parameters_.buffer(product_.result), first);
    const Expr count = members() * count_from(parameters_, top_, left_.lines, most_rows) * index(most_columns);
    variant_.requirements.at_most(most_rows * right_.lines, 1 << 30);
    builder_.loop("element", thread_, count, index(threads), [&](Expr element) {
      const auto [line, column] = parameters_.digits(element, most_columns);
      if (is_deep_) return store_total(result, first, element, total_of_lanes(line, column));
      const auto [member, row] = blocks_.members == 1 ? Digits{index(0), line} : parameters_.digits(line, most_rows);
      const Expr sum = builder_.load(pool_, place_of_sum(member, row, column));
      const Expr offset = line * index(right_.lines, "columns") + column;
      builder_.when(column < count_from(parameters_, leftmost_, right_.lines, most_columns),
                    [&] { store(result, offset, sum); });
    });
  }

  Expr total_of_lanes(Expr row, Expr column) const {
    const scalar::Variable total = builder_.variable("total", zero());
    builder_.loop("lane", index(0), index(blocks_.lanes.value, "lanes"), index(1),
                  [&](Expr lane) { total.set(total.get() + builder_.load(pool_, place_of_sum(lane, row, column))); });
    return total.get();
  }

  void store_total(Expr result, Expr first, Expr element, Expr total) const {
    const Expr splits = index(blocks_.splits, "splits");
    builder_.when(
        splits > 1,
        [&] { builder_.store(partials_, (convert(first, DType::I32) + element) * splits + split_, {total}); },
        [&] { store(result, element, total); });
  }

  // A warp takes each element of the result.
  void add_up_splits(Expr results) const {
    const Expr place = block_ * (threads / warp_size) + (thread_ >> log2_warp);
    const Expr lane = thread_ & (warp_size - 1);
    const Expr splits = index(blocks_.splits, "splits");
    const scalar::Variable total = builder_.variable("total", zero());
    builder_.loop("split", lane, select(place < results, splits, 0), index(warp_size),
                  [&](Expr split) { total.set(total.get() + builder_.load(partials_, place * splits + split)); });
    Expr sum = total.get();
    for (int distance = 1; distance < warp_size; distance *= 2)
      sum = sum + shuffle("__shfl_xor_sync", {sum}, index(distance))[0];
    builder_.when((place < results) & equal(lane, 0), [&] { store(parameters_.buffer(product_.result), place, sum); });
    builder_.leave();
  }

  void store(Expr result, Expr offset, Expr sum) const {
    builder_.store(result, offset, {product_.scale ? sum * parameters_.immediate(product_.scale).real() : sum});
  }

  Expr zero() const { return builder_.constant(0.0, dtype_); }
  Expr built_in(const char* name) const { return convert(builder_.symbol(name, {DType::U32}), DType::I32); }

  const ProductStep& product_;
  KernelParameters& parameters_;
  Variant& variant_;
  bool is_deep_;
  Builder& builder_ = parameters_.builder();
  DType dtype_ = parameters_.describe(product_.result).dtype;
  Size batch_ = batch_of(parameters_.describe(product_.result));
  Size inner_ = product_.left.shape.back();
  Factor left_{product_, Factor::Side::Left, parameters_.buffers(), variant_};
  Factor right_{product_, Factor::Side::Right, parameters_.buffers(), variant_};
  PanelBlocks blocks_ = (is_deep_ ? PanelBlocks::deep : PanelBlocks::narrow)(left_, right_, batch_, inner_, variant_);
  Expr pool_ = builder_.pooled_array("panels", dtype_, blocks_.room, 0, {});
  Panel left_panel_{parameters_, variant_, left_, blocks_.left, blocks_.members, pool_, 0};
  Panel right_panel_{parameters_,
                     variant_,
                     right_,
                     blocks_.right,
                     blocks_.members,
                     pool_,
                     blocks_.members * blocks_.left.member_pitch};
  Expr thread_ = built_in("threadIdx.x").named("thread");
  Expr block_ = built_in("blockIdx.x");
  // A thread's digits are its *layer*, which is a member or a lane, and its groups of rows and of columns.
  Digits patch_ = parameters_.digits(thread_, blocks_.right.groups, "across");
  Digits layer_ = parameters_.digits(patch_.slow, blocks_.left.groups, "down");
  Expr first_member_, top_ = wide(0), leftmost_ = wide(0);
  Expr split_, partials_;
};

}  // namespace

// Beyond these, cuBLAS or a thin kernel is the quicker.
Requirements needs_of_panel_product(const ProductStep& product, const Buffer& result, Proportion proportion) {
  const bool is_single = result.dtype == DType::F32;
  const int most_narrow_terms = is_single ? 64 : 32;
  const Size& inner = product.left.shape.back();
  const Size& rows = result.shape[result.shape.size() - 2];
  const Size& columns = result.shape.back();
  const Size shorter = min(rows, columns);
  const Size longer = max(rows, columns);
  const auto is_at_most = [](const Size& size, int most) { return is_negative(size - most - 1); };
  Requirements requirements;
  if (proportion == Proportion::Narrow) {
    constexpr int longest_short_side = 24;
    requirements.at_most(1, inner);
    requirements.at_most(inner, most_narrow_terms);
    requirements.at_most(shorter, longest_short_side);
    requirements.at_most(min(shorter, longest_short_side) * min(inner, most_narrow_terms), is_single ? 1000 : 500);
    requirements.at_most(1 << 14, ingot::product(result.shape));
    const Size has_sparse_patches = max(is_at_most(shorter, 1), is_at_most(longer, is_single ? 3 : 2));
    requirements.equal(is_at_most(inner, few_terms) * has_sparse_patches, 0);
    return requirements;
  }
  const int terms_for_an_element = is_single ? 21 : 9;  // that is loaded
  constexpr int longest_vector_in_a_batch = 16;
  const Size batch = min(batch_of(result), most_unsplit_terms + 1);
  const Size patches = ceil_divide(rows, side) * ceil_divide(columns, side);
  requirements.at_most(most_narrow_terms + 1, inner);
  requirements.at_most(most_unsplit_terms + 1, min(inner, most_unsplit_terms + 1) * batch);
  requirements.at_most(1, patches);
  requirements.at_most(patches, threads);
  requirements.at_most(min(patches, threads) * side * side, terms_for_an_element * min(rows + columns, 1 << 20));
  requirements.at_most(is_negative(1 - batch) * is_at_most(shorter, 1) * longer, longest_vector_in_a_batch);
  return requirements;
}

Variant lower_panel_product(scalar::Module& module, const std::string& name, const ProductStep& product,
                            std::span<const Buffer> buffers, Proportion proportion) {
  Variant variant{.requirements = needs_of_panel_product(product, buffers[product.result], proportion),
                  .threads = threads,
                  .starts_early = true};
  scalar::Function& function = module.add_function(name, scalar::Function::Kind::CudaKernel);
  function.most_threads = threads;
  Builder builder(function);
  const TileProgram outline{.stores = {{.buffer = product.result}}};
  KernelParameters parameters(builder, variant, buffers, outline, DType::I32);
  ProductWriter(product, parameters, variant, proportion).write();
  remove_dead_code(function);
  variant.adopt(function);
  variant.number = std::ssize(module.functions) - 1;
  require_arguments_to_fit(variant, IndexWidth::Narrow);
  return variant;
}

}  // namespace ingot::codegen::cuda
