#include "codegen/cuda/panels.h"

#include "codegen/cuda/tuning.h"
#include "ir/index_map.h"

namespace ingot::codegen::cuda {
namespace {

Size is_one(const Size& size) { return is_negative(size - 2) * is_negative(-size); }

}  // namespace

Layout layout_of_operand(const BufferView& view, const Buffer& buffer, Requirements& requirements) {
  if (const std::optional<Layout> strided = layout_of(view, buffer.strides())) return *strided;
  requirements.dense(buffer);
  return *layout_of(view, dense_strides(buffer.shape));
}

Factor::Factor(const ProductStep& product, Side side, std::span<const Buffer> buffers, Variant& variant) {
  const BufferView& view = side == Side::Left ? product.left : product.right;
  const Buffer& source = buffers[view.buffer];
  const Layout dense = *layout_of(view, dense_strides(source.shape));
  const auto [offset, strides] = layout_of_operand(view, source, variant.requirements);
  const size_t batch_axes = view.shape.size() - 2;
  const size_t line_axis = batch_axes + (side == Side::Left ? 0 : 1);
  const size_t term_axis = batch_axes + (side == Side::Left ? 1 : 0);
  buffer = view.buffer;
  dtype = source.dtype;
  lines = view.shape[line_axis];
  start = offset;
  line_stride = strides[line_axis];
  term_stride = strides[term_axis];
  is_along_terms = dense.strides[term_axis] == 1;
  const auto [own, other] = is_along_terms ? std::pair(term_stride, line_stride) : std::pair(line_stride, term_stride);
  is_turned =
      variant.abbreviated(side == Side::Left ? "is_left_turned" : "is_right_turned", (1 - is_one(own)) * is_one(other));
  std::optional<Size> span;  // of the later axes of the batch
  for (size_t axis = batch_axes; axis-- > 0;) {
    if (view.shape[axis] == 1) continue;
    if (span) variant.requirements.equal(is_negative(1 - view.shape[axis]) * (strides[axis] - *span), 0);
    if (!span) member_stride = strides[axis];
    span = span.value_or(member_stride) * view.shape[axis];
  }
}

int Factor::unit() const { return access_bytes / byte_size(dtype); }

Size in_odd_units(const Size& size, int unit) { return (2 * floor_divide(size, 2 * unit) + 1) * unit; }

// A copy that is turned writes across the panel.
PanelShape::PanelShape(const Factor& factor, const Size& groups, const Size& terms) : groups(groups), terms(terms) {
  const int unit = factor.unit();
  const Size lines = groups * lines_in_a_group;
  pitch = factor.is_along_terms ? in_odd_units(terms + unit - 1, unit)
                                : lines + factor.is_turned * (in_odd_units(lines, unit) - lines);
  member_pitch = in_odd_units(pitch * (factor.is_along_terms ? lines : terms), unit);
}

Panel::Panel(KernelParameters& parameters, Variant& variant, const Factor& factor, const PanelShape& shape,
             const Size& members, Expr array, const Size& start)
    : parameters_(parameters),
      variant_(variant),
      factor_(factor),
      shape_(shape),
      members_(members),
      array_(array),
      start_(start) {}

// The threads take turns at the elements, in the order of memory. A panel with several members has all of each.
void Panel::fetch(const Corner& corner, Expr members, Expr terms, Expr is_common, Expr thread, int threads) const {
  struct Axis {
    Size extent, stride, pitch;
    Expr count;
  };
  constexpr int64_t longest_reach = 1 << 29;
  const auto axis_of = [&](const Size& extent, const Size& stride, const Size& pitch, Expr count) {
    const Size used = stride * is_negative(1 - extent);
    variant_.requirements.at_most(max(used, -used), floor_divide(longest_reach, max(extent, 1)));
    return Axis{extent, used, pitch, count};
  };
  const auto wide = [&](const Size& size) { return parameters_.wide_size(size); };
  const Size most_lines = min(shape_.groups * lines_in_a_group, factor_.lines);
  const Expr lines = count_from(parameters_, corner.line, factor_.lines, most_lines);
  const Axis batch = axis_of(members_, factor_.member_stride, shape_.member_pitch, members);
  Axis outer = axis_of(most_lines, factor_.line_stride, shape_.pitch, lines);
  Axis inner = axis_of(shape_.terms, factor_.term_stride, 1, terms);
  if (!factor_.is_along_terms) {
    std::swap(outer, inner);
    std::swap(outer.pitch, inner.pitch);
  }
  const auto unless_turned = [&](const Axis& a, const Axis& b) {
    const auto pick = [&](Size Axis::* size) { return a.*size + factor_.is_turned * (b.*size - a.*size); };
    const Expr count = select(index(factor_.is_turned, "is_turned") > 0, b.count, a.count);
    return Axis{min(pick(&Axis::extent), longest_reach), pick(&Axis::stride), pick(&Axis::pitch), count};
  };
  const Axis slow = unless_turned(outer, inner);
  const Axis fast = unless_turned(inner, outer);

  Builder& builder = parameters_.builder();
  const Expr source = advanced(parameters_.buffer(factor_.buffer),
                               wide(factor_.start) + corner.member * wide(factor_.member_stride) +
                                   corner.line * wide(factor_.line_stride) + corner.term * wide(factor_.term_stride));
  const auto copy = [&](int width) {
    const Size pieces = ceil_divide(fast.extent, width);
    builder.loop("piece", thread, members * slow.count * index(pieces), index(threads), [&](Expr piece) {
      const auto [rest, last] = parameters_.digits(piece, pieces);
      const auto [member, first] = members_ == 1 ? Digits{index(0), rest} : parameters_.digits(rest, slow.extent);
      const auto at = [&](Size Axis::* step) {
        return member * index(batch.*step) + first * index(slow.*step) + last * index(width > 1 ? width : fast.*step);
      };
      builder.call(text("start_copy<{}>", width), {array_, index(start_) + at(&Axis::pitch), source, at(&Axis::stride),
                                                   last * width < fast.count, is_common});
    });
  };
  const int unit = factor_.unit();
  const Expr misfits = ((index(batch.stride) | index(slow.stride) | fast.count) & (unit - 1)) |
                       (convert(convert(source, DType::I64), DType::I32) & (access_bytes - 1)) |
                       index(1 - is_one(fast.stride) * is_one(fast.pitch));
  builder.when(equal(misfits, 0), [&] { copy(unit); }, [&] { copy(1); });
}

// Either way, the groups of a warp read from different banks.
Expr Panel::line(Expr group, int number) const {
  return has_neighbouring_lines() ? group * lines_in_a_group + number : group + index(shape_.groups * number);
}

std::vector<std::vector<Expr>> Panel::read(Expr member, Expr group, Expr first_term, const Size& step,
                                           int terms) const {
  const Expr first = index(start_) + member * index(shape_.member_pitch, "member_pitch");
  const bool is_along_terms = factor_.is_along_terms;
  const int terms_at_once = is_along_terms ? terms : 1;
  const int lines_at_once = is_along_terms ? 1 : factor_.unit();
  std::vector<std::vector<Expr>> values(terms);
  for (int term = 0; term < terms; term += terms_at_once) {
    for (int number = 0; number < lines_in_a_group; number += lines_at_once) {
      Expr slow = first_term + index(step) * term;
      Expr fast = line(group, number);
      if (is_along_terms) std::swap(slow, fast);
      const Expr place = first + slow * index(shape_.pitch, "pitch") + fast;
      for (int i = 0;
           const Expr value : place.builder().load_lanes(array_, place, terms_at_once * lines_at_once, {}, {}))
        values[term + i++ / lines_at_once].push_back(value);
    }
  }
  return values;
}

Expr count_from(KernelParameters& parameters, Expr first, const Size& extent, const Size& most) {
  return convert(minimum(parameters.wide_size(extent) - first, parameters.wide_size(most)), DType::I32);
}

Expr advanced(Expr pointer, Expr elements) {
  return convert(convert(pointer, DType::I64) + elements * byte_size(pointer.dtype()), pointer->type);
}

}  // namespace ingot::codegen::cuda
