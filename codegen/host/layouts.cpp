#include "codegen/host/layouts.h"

#include "ir/index_map.h"
#include "ir/region.h"

namespace ingot::codegen::host {
namespace {

// The condition of ingot_runtime's matmul.
Expr suits_blas(Frame& frame, const BufferView& view, const Layout& layout) {
  const auto is_major = [&](size_t outer, size_t inner) {
    const Expr inner_size = frame.size(view.shape[inner]);
    return ((inner_size <= 1) | equal(frame.size(layout.strides[inner]), 1)) &
           ((frame.size(view.shape[outer]) <= 1) | (frame.size(layout.strides[outer]) >= inner_size));
  };
  const size_t columns = view.shape.size() - 1;
  return view.conjugated ? is_major(columns, columns - 1)
                         : is_major(columns, columns - 1) | is_major(columns - 1, columns);
}

void define_copies(Frame& frame, const LoweredEntry& entry) {
  for (const Buffer& buffer : entry.buffers) {
    if (!buffer.donor) continue;
    Requirements requirements;
    requirements.dense(entry.buffers[*buffer.donor]);
    frame.define(buffer.has_own_memory(), convert(~is_met(frame, requirements), DType::I64).named("is_copy"));
  }
  for (const LoweredStep& step : entry.steps) {
    for (const std::optional<Staging>& staging : step.stagings) {
      if (!staging) continue;
      const Buffer& source = entry.buffers[staging->original.buffer];
      const bool is_product = std::holds_alternative<ProductStep>(step.step->work);
      // A reshape may lie evenly only in a dense tensor.
      Requirements requirements;
      if (!is_product || !layout_of(staging->original, source.strides())) requirements.dense(source);
      Expr is_usable = is_met(frame, requirements);
      if (is_product)
        is_usable = is_usable & suits_blas(frame, staging->original, usable_layout(staging->original, source));
      frame.define(staging->is_needed, convert(~is_usable, DType::I64).named("is_staged"));
    }
  }
}

}  // namespace

Expr is_met(Frame& frame, const Requirements& requirements) {
  Expr all = frame.builder().truth(true);
  for (const Size& size : requirements.zero) all = all & frame.is_zero(size);
  for (const Size& size : requirements.nonnegative) all = all & frame.is_nonnegative(size);
  return all;
}

Layout usable_layout(const BufferView& view, const Buffer& buffer) {
  const std::optional<Layout> strided = layout_of(view, buffer.strides());
  return strided ? *strided : *layout_of(view, dense_strides(buffer.shape));
}

void define_layouts(Frame& frame, const LoweredEntry& entry) {
  for (const Buffer& buffer : entry.buffers)
    if (buffer.storage == Buffer::Storage::Parameter) frame.define_strides(buffer);
  define_copies(frame, entry);
}

void within_trip(Frame& frame, const LoweredEntry& entry, const LoweredStep& step, Expr trip,
                 const std::function<void()>& work) {
  const auto& [node, region, buffers, offset, beside] = std::get<RegionStep>(step.step->work);
  std::vector<std::pair<Size, Expr>> strides;
  for (const Buffer& parameter : step.body->buffers) {
    if (parameter.storage != Buffer::Storage::Parameter) continue;
    const Buffer& outer = entry.buffers[*buffers[parameter.position]];
    // Only a dense tensor is passed in another shape.
    const std::vector<Size> given = outer.shape == parameter.shape ? outer.strides() : dense_strides(parameter.shape);
    for (size_t axis = 0; axis < given.size(); ++axis)
      strides.emplace_back(parameter.strides()[axis], frame.size(given[axis]));
  }
  if (region->counter != 0)
    frame.define(region->counter, region->counts_down ? frame.size(*region->trips - 1) - trip : trip);
  frame.within(node, step.body->function(), [&] {
    for (const auto& [variable, value] : strides) frame.define(variable, value);
    define_copies(frame, *step.body);
    work();
  });
}

}  // namespace ingot::codegen::host
