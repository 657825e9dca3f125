#include <algorithm>
#include <ranges>
#include <utility>

#include "ir/index_map.h"
#include "ir/region.h"
#include "passes/passes.h"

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

bool is_needed_along_row(const TileProgram& program, int op) {
  std::set<int> along_row;
  for (int number = 0; number < std::ssize(program.ops); ++number)
    if (program.ops[number].varies || program.ops[number].reduces()) along_row.insert(number);
  for (const TileStore& store : program.stores)
    if (store.varies) along_row.insert(store.value);
  return program.sources_of(along_row, [](int) { return false; }).contains(op);
}

// Whether only the point that stores an element loads it.
bool is_own(const TileProgram& program, int op, const TileStore& store) {
  const TileOp& load = program.ops[op];
  // All of a row's threads may load an element that one of them stores. That matters only if they use it.
  const bool has_one_reader =
      store.varies || program.axes_with(TileAxis::Role::Row).empty() || !is_needed_along_row(program, op);
  // With tiles, a point of the grid loads all that it needs before it stores.
  return has_one_reader && std::ranges::equal(load.index, store.index, [&](const Size& loaded, const Size& stored) {
           return loaded == stored || std::ranges::count(store.domain, stored) > 0;
         });
}

// As y[i - 1] is from y[i], in a loop over i.
bool is_apart(const TileOp& load, const TileStore& store) {
  const auto may_meet = [](const Size& a, const Size& b) {
    return a.varies() || b.varies() || (a - b).constant().value_or(0) == 0;
  };
  return !std::ranges::equal(load.index, store.index, may_meet);
}

// Whether the step could write to the parameter what it writes to `updated`, and spoil nothing that it has yet to read.
bool can_overwrite(const Step& step, int updated, int parameter, bool is_dense) {
  if (std::holds_alternative<TransferStep>(step.work)) return step.place == Place::Host;
  const auto* kernel = std::get_if<KernelStep>(&step.work);
  if (kernel == nullptr) return is_dense && !step.reads(parameter);
  const TileProgram& program = kernel->program;
  return std::ranges::all_of(std::views::iota(0, static_cast<int>(program.ops.size())), [&](int op) {
    const auto replaces_it = [&](const TileStore& store) {
      return store.buffer == updated && is_own(program, op, store);
    };
    const auto spares_it = [&](const TileStore& store) {
      return store.buffer != updated || is_apart(program.ops[op], store);
    };
    return !program.ops[op].reads(parameter) || std::ranges::any_of(program.stores, replaces_it) ||
           std::ranges::all_of(program.stores, spares_it);
  });
}

// Says whether the final copy at `position` could go.
bool try_update_in_place(Schedule& schedule, size_t position, bool is_dense) {
  std::vector<Step>& steps = schedule.steps;
  if (!schedule.is_final_copy(steps[position])) return false;
  const int parameter = steps[position].writes()[0];
  const int updated = steps[position].reads()[0];
  const auto producer = std::ranges::find_if(steps, [&](const Step& step) { return step.writes(updated); });
  const auto copy = steps.begin() + static_cast<ptrdiff_t>(position);
  const Index window = std::get<KernelStep>(copy->work).program.stores[0].index;
  const Index whole = make_index(schedule.buffers[updated].shape, "i");
  const bool is_whole = window == whole && schedule.buffers[updated].shape == schedule.buffers[parameter].shape;
  // Only kernels take a parameter's strides without a copy.
  const auto forbids = [&](const Step& later) {
    if (&later == &*copy) return false;
    return later.reads(parameter) || later.writes(updated) || (later.writes(parameter) && &later < &*copy) ||
           (later.reads(updated) && (!is_whole || (!is_dense && !std::holds_alternative<KernelStep>(later.work))));
  };
  Step in_place = *producer;
  if (auto* kernel = std::get_if<KernelStep>(&in_place.work)) {
    for (TileStore& store : kernel->program.stores) {
      if (store.buffer != updated) continue;
      const Index own = std::exchange(store.index, window);
      for (Size& place : store.index) place = substitute(place, whole, own);
    }
  } else if (!is_whole) {
    return false;
  }
  if (in_place.writes(parameter) || !can_overwrite(in_place, updated, parameter, is_dense) ||
      std::any_of(producer + 1, steps.end(), forbids))
    return false;
  *producer = std::move(in_place);
  steps.erase(steps.begin() + static_cast<ptrdiff_t>(position));
  for (Step& step : steps) renumber_buffers(step, [&](int buffer) { return buffer == updated ? parameter : buffer; });
  schedule.buffers.erase(schedule.buffers.begin() + updated);
  for (Step& step : steps) renumber_buffers(step, [&](int buffer) { return buffer > updated ? buffer - 1 : buffer; });
  return true;
}

// What a region carries is dense.
void update_all(Schedule& schedule, bool is_body) {
  for (Step& step : schedule.steps) {
    if (auto* nested = std::get_if<RegionStep>(&step.work)) {
      nested->region = std::make_shared<Region>(*nested->region);
      update_all(*nested->region->body.schedule, true);
    }
  }
  for (size_t position = 0; position < schedule.steps.size();)
    if (!try_update_in_place(schedule, position, is_body)) ++position;
}

}  // namespace

void update_in_place(Program& program, const PassOptions& /*options*/) { update_all(*program.schedule, false); }

}  // namespace ingot
