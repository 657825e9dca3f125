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
    place_block();
    if (is_deep_) add_second_round();
    const std::vector<scalar::Variable> sums = add_up();
    post(sums);
    store_results();
  }

 private:
  Expr index(const Size& size, const std::string& name = {}) const { return parameters_.size(size, name); }
  Expr wide(const Size& size) const { return parameters_.wide_size(size); }
  static Expr widened(Expr index) { return convert(index, DType::I64); }

  void place_block() {
    variant_.blocks = ceil_divide(batch_, blocks_.members) * blocks_.splits * down_ * across_;
    const auto [rest, column] = parameters_.digits(block_, across_);
    const auto [layer, row] = parameters_.digits(rest, down_);
    const auto [member, split] = is_deep_ ? parameters_.digits(layer, blocks_.splits, "splits") : Digits{layer, {}};
    first_member_ = widened(member) * wide(blocks_.members);
    top_ = widened(row) * wide(side * blocks_.left.groups);
    leftmost_ = widened(column) * wide(side * blocks_.right.groups);
    split_ = split;
  }

  // It adds up the splits, if there are several. The fewer results there are, the more lanes share each.
  void add_second_round() {
    constexpr int most_lanes = 32;
    constexpr int splits_of_a_lane = 4;
    constexpr int enough_threads = 1 << 16;
    const Size is_split = min(blocks_.splits - 1, 1);
    const Size results = variant_.abbreviated("results", is_split * batch_ * left_.lines * right_.lines);
    const Size wanted =
        min(ceil_divide(blocks_.splits, splits_of_a_lane), floor_divide(enough_threads, max(results, 1)));
    const Size lanes = variant_.power_of_two("sharers", min(wanted, most_lanes)).value;
    const Size round = Variant::round_variable();
    variant_.rounds = 1 + is_split;
    variant_.blocks = (1 - round) * variant_.blocks + round * ceil_divide(results * lanes, threads);
    run_ = floor_divide(threads, lanes);
    partials_ = parameters_.scratch(dtype_, ceil_divide(results, run_) * run_ * blocks_.splits);
    builder_.when(index(round, "round") > 0, [&] { add_up_splits(index(results, "results")); });
  }

  std::vector<scalar::Variable> add_up() const {
    std::vector<scalar::Variable> sums;
    sums.reserve(size_t{side} * side);
    while (std::ssize(sums) < int64_t{side} * side) sums.push_back(builder_.variable("sum", zero()));
    const auto take_panels = [&](Expr first) {
      const Expr terms = count_from(parameters_, first, inner_, blocks_.left.terms).named("terms");
      left_panel_.fetch({first_member_, top_, first}, members(), terms, is_common(left_, across_), thread_, threads);
      right_panel_.fetch({first_member_, leftmost_, first}, members(), terms, is_common(right_, down_), thread_,
                         threads);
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

  // Given the number of blocks along the other factor's lines.
  Expr is_common(const Factor& factor, const Size& others) const {
    const Size is_broadcast = is_negative(1 - batch_) * is_at_most(max(factor.member_stride, -factor.member_stride), 0);
    return index(max(is_negative(1 - others), is_broadcast), "is_common") > 0;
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
      const auto [member, row] = blocks_.members == 1 ? Digits{index(0), line} : parameters_.digits(line, most_rows);
      const Expr sum = is_deep_ ? total_of_lanes(row, column) : builder_.load(pool_, place_of_sum(member, row, column));
      const Expr offset = line * index(right_.lines, "columns") + column;
      builder_.when(column < count_from(parameters_, leftmost_, right_.lines, most_columns),
                    [&] { is_deep_ ? store_total(result, first, offset, sum) : store(result, offset, sum); });
    });
  }

  Expr total_of_lanes(Expr row, Expr column) const {
    const scalar::Variable total = builder_.variable("total", zero());
    builder_.loop("lane", index(0), index(blocks_.lanes.value, "lanes"), index(1),
                  [&](Expr lane) { total.set(total.get() + builder_.load(pool_, place_of_sum(lane, row, column))); });
    return total.get();
  }

  void store_total(Expr result, Expr first, Expr offset, Expr total) const {
    const Expr splits = index(blocks_.splits, "splits");
    const auto store_partial = [&] {
      const auto [run, own] = parameters_.digits(convert(first, DType::I32) + offset, run_);
      builder_.store(partials_, (run * splits + split_) * index(run_) + own, {total});
    };
    builder_.when(splits > 1, store_partial, [&] { store(result, offset, total); });
  }

  void add_up_splits(Expr results) const {
    const Expr run = index(run_, "run");
    const Expr count = run * index(blocks_.splits, "splits");
    const Expr first = block_ * run;
    const scalar::Variable total = builder_.variable("total", zero());
    const Expr exists = first + (thread_ & (run - 1)) < results;
    builder_.loop("partial", thread_, select(exists, count, 0), index(threads),
                  [&](Expr partial) { total.set(total.get() + builder_.load(partials_, block_ * count + partial)); });
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const Expr other = shuffle("__shfl_xor_sync", {total.get()}, index(distance))[0];
      total.set(select(run <= distance, total.get() + other, total.get()));
    }
    builder_.store(pool_, thread_, {total.get()});
    builder_.barrier();
    builder_.when(exists & (thread_ < run), [&] {
      const Expr step = index(max(run_, warp_size));
      builder_.loop("other", thread_ + step, index(threads), step,
                    [&](Expr other) { total.set(total.get() + builder_.load(pool_, other)); });
      store(parameters_.buffer(product_.result), first + thread_, total.get());
    });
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
  Size down_ = ceil_divide(left_.groups(), blocks_.left.groups);  // in blocks
  Size across_ = ceil_divide(right_.groups(), blocks_.right.groups);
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
  Expr first_member_, top_, leftmost_;
  Expr split_, partials_;
  Size run_;  // the results that a block of the second round takes. All their splits lie together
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
  const Size has_bands = suits_bands(result.dtype, rows, columns, inner, batch_of(result));
  requirements.at_most(most_narrow_terms + 1, inner);
  requirements.at_most(most_unsplit_terms + 1,
                       min(inner, most_unsplit_terms + 1) * batch + has_bands * most_unsplit_terms);
  requirements.at_most(1, patches);
  requirements.at_most(is_beyond_a_block(rows, columns), has_bands);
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
