#include <algorithm>
#include <utility>

#include "ir/index_map.h"
#include "passes/passes.h"

namespace ingot {
namespace {

using Storage = Buffer::Storage;

// Enough for any vector access and any library.
constexpr int64_t alignment = 256;

bool reads(const Step& step, int buffer) { return std::ranges::count(step.reads(), buffer) > 0; }

bool writes(const Step& step, int buffer) { return std::ranges::count(step.writes(), buffer) > 0; }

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

// Whether the step could write to the parameter what it writes to `updated`, and spoil nothing that it has yet to read.
bool can_overwrite(const Step& step, int updated, int parameter) {
  if (std::holds_alternative<TransferStep>(step.work)) return step.place == Place::Host;
  const auto* kernel = std::get_if<KernelStep>(&step.work);
  if (kernel == nullptr) return false;
  const TileProgram& program = kernel->program;
  const TileStore& store = *std::ranges::find(program.stores, updated, &TileStore::buffer);
  // A whole row may read an element that is stored once for the row.
  const bool has_one_reader = store.varies || program.axes_with(TileAxis::Role::Row).empty();
  // With tiles, a point of the grid loads all that it needs before it stores.
  const auto is_own = [&](const Size& loaded, const Size& stored) {
    return loaded == stored || std::ranges::count(store.domain, stored) > 0;
  };
  return std::ranges::all_of(program.ops, [&](const TileOp& op) {
    return op.kind != TileOp::Kind::Load || op.buffer != parameter ||
           (has_one_reader && std::ranges::equal(op.index, store.index, is_own));
  });
}

// Fusion ends a schedule with a copy into each `inout` parameter. Says whether the one at `position` could go.
bool try_update_in_place(Schedule& schedule, size_t position) {
  std::vector<Step>& steps = schedule.steps;
  if (!steps[position].nodes.empty()) return false;
  const int parameter = steps[position].writes()[0];
  if (schedule.buffers[parameter].storage != Storage::Parameter) return false;
  const int updated = steps[position].reads()[0];
  const auto producer = std::ranges::find_if(steps, [&](const Step& step) { return writes(step, updated); });
  const auto copy = steps.begin() + static_cast<ptrdiff_t>(position);
  const Index window = std::get<KernelStep>(copy->work).program.stores[0].index;
  const Index whole = make_index(schedule.buffers[updated].shape, "i");
  const bool is_whole = window == whole && schedule.buffers[updated].shape == schedule.buffers[parameter].shape;
  // Only kernels take a parameter's strides without a copy.
  const auto forbids = [&](const Step& later) {
    if (&later == &*copy) return false;
    return reads(later, parameter) || writes(later, updated) || (writes(later, parameter) && &later < &*copy) ||
           (reads(later, updated) && (!is_whole || !std::holds_alternative<KernelStep>(later.work)));
  };
  Step in_place = *producer;
  if (auto* kernel = std::get_if<KernelStep>(&in_place.work)) {
    Index& index = std::ranges::find(kernel->program.stores, updated, &TileStore::buffer)->index;
    const Index own = std::exchange(index, window);
    for (Size& place : index) place = substitute(place, whole, own);
  } else if (!is_whole) {
    return false;
  }
  if (writes(in_place, parameter) || !can_overwrite(in_place, updated, parameter) ||
      std::any_of(producer + 1, steps.end(), forbids))
    return false;
  *producer = std::move(in_place);
  steps.erase(steps.begin() + static_cast<ptrdiff_t>(position));
  for (Step& step : steps) renumber_buffers(step, [&](int buffer) { return buffer == updated ? parameter : buffer; });
  schedule.buffers.erase(schedule.buffers.begin() + updated);
  for (Step& step : steps) renumber_buffers(step, [&](int buffer) { return buffer > updated ? buffer - 1 : buffer; });
  return true;
}

// A stretch of the workspace that buffers use one after another.
struct Slot {
  Size bytes;
  size_t busy_until;
  std::vector<int> buffers;
};

// Sizes cannot all be compared until the call, so a slot is as large as the largest of its buffers turns out to be.
Size lay_out_workspace(Schedule& schedule, Place place) {
  std::vector<size_t> last_use(schedule.buffers.size());
  for (size_t i = 0; i < schedule.steps.size(); ++i)
    for (const int buffer : schedule.steps[i].reads()) last_use[buffer] = i;

  std::vector<Slot> slots;
  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    for (const int number : schedule.steps[i].writes()) {
      const Buffer& buffer = schedule.buffers[number];
      if (buffer.storage != Storage::Temporary || buffer.place != place || reads(schedule.steps[i], number)) continue;
      const Size bytes = buffer.bytes() * buffer.has_own_memory();
      const auto misfit = [&](const Slot& slot) {
        return std::tuple(slot.busy_until >= i, slot.bytes != bytes, std::abs(degree(slot.bytes) - degree(bytes)));
      };
      auto slot = std::ranges::min_element(slots, {}, misfit);
      if (slot == slots.end() || slot->busy_until >= i) slot = slots.insert(slots.end(), {bytes});
      slot->bytes = max(slot->bytes, bytes);
      slot->busy_until = std::max(last_use[number], i);
      slot->buffers.push_back(number);
    }
  }

  Size end;
  for (const Slot& slot : slots) {
    for (const int number : slot.buffers) schedule.buffers[number].offset = end;
    end = end + ceil_divide(slot.bytes, alignment) * alignment;
  }
  return end;
}

}  // namespace

void plan_memory(Program& program, const PassOptions& /*options*/) {
  Schedule& schedule = *program.schedule;
  for (size_t position = 0; position < schedule.steps.size();)
    if (!try_update_in_place(schedule, position)) ++position;
  schedule.device_workspace = lay_out_workspace(schedule, Place::Device);
  schedule.host_workspace = lay_out_workspace(schedule, Place::Host);
}

}  // namespace ingot
