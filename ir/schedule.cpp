#include "ir/schedule.h"

#include <algorithm>
#include <set>

#include "ir/index_map.h"
#include "ir/region.h"

namespace ingot {
namespace {

void renumber_buffers(Step& step, const std::function<int(int)>& number) {
  const auto change = [&](auto&... buffers) { ((buffers = number(buffers)), ...); };
  if (auto* product = std::get_if<ProductStep>(&step.work))
    change(product->left.buffer, product->right.buffer, product->result);
  if (auto* transfer = std::get_if<TransferStep>(&step.work)) change(transfer->from, transfer->to);
  if (auto* call = std::get_if<CallStep>(&step.work))
    for (std::vector<int>* buffers : {&call->operands, &call->results}) std::ranges::for_each(*buffers, change);
  if (auto* region = std::get_if<RegionStep>(&step.work))
    for (std::optional<int>& buffer : region->buffers)
      if (buffer) change(*buffer);
  if (auto* kernel = std::get_if<KernelStep>(&step.work)) {
    for (TileStore& store : kernel->program.stores) change(store.buffer);
    for (TileOp& op : kernel->program.ops)
      if (op.kind == TileOp::Kind::Load) change(op.buffer);
  }
}

}  // namespace

std::vector<Size> Buffer::strides() const {
  if (storage != Storage::Parameter) return dense_strides(shape);
  std::vector<Size> strides;
  strides.reserve(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(Size::variable(text("{}.strides[{}]", name, axis), Interval()));
  return strides;
}

Size Buffer::has_own_memory() const { return donor ? Size::variable(text("{}.is_copy", name), {0, 1}) : 1; }

std::optional<Layout> layout_of(const BufferView& view, const std::vector<Size>& buffer_strides) {
  Layout layout{offset_of(view.index, buffer_strides)};
  for (const Size& index : make_index(view.shape, "i")) {
    const std::optional<Size> stride = index.varies() ? stride_along(layout.offset, index) : 0;
    if (!stride) return std::nullopt;
    layout.offset = layout.offset - *stride * index;
    layout.strides.push_back(*stride);
  }
  return layout;
}

std::vector<const TileProgram*> KernelStep::programs() const {
  std::vector all{&program};
  if (shortcut) all.push_back(&*shortcut);
  if (preface) all.push_back(&*preface);
  return all;
}

std::vector<int> Step::reads() const {
  std::set<int> buffers;
  if (const auto* product = std::get_if<ProductStep>(&work)) buffers = {product->left.buffer, product->right.buffer};
  if (const auto* transfer = std::get_if<TransferStep>(&work)) buffers = {transfer->from};
  if (const auto* call = std::get_if<CallStep>(&work)) buffers = {call->operands.begin(), call->operands.end()};
  if (const auto* kernel = std::get_if<KernelStep>(&work)) {
    for (const TileProgram* program : kernel->programs())
      for (const TileOp& op : program->ops)
        if (op.kind == TileOp::Kind::Load) buffers.insert(op.buffer);
    for (const TileStore& store : kernel->program.stores)
      if (store.combiner) buffers.insert(store.buffer);
    // Without parts, a preface loads what it would store.
    if (kernel->preface)
      for (const TileStore& store : kernel->preface->stores) buffers.insert(store.buffer);
  }
  if (const auto* region = std::get_if<RegionStep>(&work))
    for (const std::optional<int> buffer : region->buffers)
      if (buffer) buffers.insert(*buffer);
  return {buffers.begin(), buffers.end()};
}

std::vector<int> Step::writes() const {
  if (const auto* product = std::get_if<ProductStep>(&work)) return {product->result};
  if (const auto* transfer = std::get_if<TransferStep>(&work)) return {transfer->to};
  if (const auto* call = std::get_if<CallStep>(&work)) return call->results;
  std::vector<int> buffers;
  if (const auto* region = std::get_if<RegionStep>(&work)) {
    for (const Output& output : region->region->body.function.outputs)
      buffers.push_back(*region->buffers[*output.parameter]);
    return buffers;
  }
  for (const TileProgram* program : std::get<KernelStep>(work).programs())
    for (const TileStore& store : program->stores)
      if (std::ranges::count(buffers, store.buffer) == 0) buffers.push_back(store.buffer);
  return buffers;
}

bool Step::reads(int buffer) const { return std::ranges::count(reads(), buffer) > 0; }
bool Step::writes(int buffer) const { return std::ranges::count(writes(), buffer) > 0; }

bool Schedule::is_final_copy(const Step& step) const {
  if (!step.nodes.empty()) return false;
  const std::vector<int> from = step.reads();
  const std::vector<int> to = step.writes();
  return from.size() == 1 && to.size() == 1 && buffers[from[0]].storage == Buffer::Storage::Temporary &&
         buffers[to[0]].storage == Buffer::Storage::Parameter;
}

void Schedule::replace_buffer(int temporary, int other) {
  buffers.erase(buffers.begin() + temporary);
  for (Step& step : steps) {
    renumber_buffers(step, [&](int buffer) {
      const int kept = buffer == temporary ? other : buffer;
      return kept > temporary ? kept - 1 : kept;
    });
  }
}

void Schedule::erase_idle_kernels() {
  std::erase_if(steps, [](const Step& step) {
    const auto* kernel = std::get_if<KernelStep>(&step.work);
    return kernel != nullptr && kernel->program.stores.empty();
  });
}

std::vector<int> Step::lines(const Function& function) const {
  std::set<int> lines;
  for (const Value node : nodes)
    if (node->location.source == function.location.source) lines.insert(node->location.line);
  if (lines.empty()) lines.insert(function.location.line);
  return {lines.begin(), lines.end()};
}

}  // namespace ingot
