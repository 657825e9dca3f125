#include "passes/working_copies.h"

#include <algorithm>

#include "ir/tile_copy.h"

namespace ingot {
namespace {

bool scatters(const Step& step) { return step.is_kernel() && std::get<KernelStep>(step.work).program.scatters(); }

}  // namespace

std::optional<WorkingCopy> needless_copy(Schedule& schedule, int buffer) {
  std::vector<Step>& steps = schedule.steps;
  const auto writes_it = [&](const Step& step) { return step.writes(buffer); };
  const auto fetch = std::ranges::find_if(steps, writes_it);
  const auto work = std::find_if(fetch + 1, steps.end(), writes_it);
  if (work == steps.end() || !fetch->is_kernel()) return std::nullopt;
  const TileProgram& program = std::get<KernelStep>(fetch->work).program;
  const int original = program.ops[std::ranges::find(program.stores, buffer, &TileStore::buffer)->value].buffer;
  const auto only_copies = [&](const TileStore& store) {
    const TileOp& value = program.ops[store.value];
    return store.buffer != buffer || (value.reads(original) && value.guard == 0 && value.index == store.index);
  };
  if (!std::ranges::all_of(program.stores, only_copies) ||
      schedule.buffers[original].shape != schedule.buffers[buffer].shape ||
      std::any_of(fetch, work, [&](const Step& step) { return step.writes(original); }) ||
      std::any_of(work, steps.end(), [&](const Step& step) { return step.reads(original); }))
    return std::nullopt;
  return WorkingCopy{buffer, original, fetch, work};
}

void drop_fetch(const WorkingCopy& copy) {
  TileProgram& program = std::get<KernelStep>(copy.fetch->work).program;
  std::erase_if(program.stores, [&](const TileStore& store) { return store.buffer == copy.buffer; });
  program = without_dead_ops(program);
  copy.work->reason.clear();
}

void join_scatters(Schedule& schedule) {
  for (const Step& step : schedule.steps) {
    const auto copy = scatters(step) ? needless_copy(schedule, step.writes()[0]) : std::nullopt;
    const auto made_original = [&](const Step& other) { return scatters(other) && other.writes(copy->original); };
    if (!copy || schedule.buffers[copy->original].storage != Buffer::Storage::Temporary ||
        std::ranges::none_of(schedule.steps, made_original))
      continue;
    drop_fetch(*copy);
    schedule.replace_buffer(copy->original, copy->buffer);
  }
}

}  // namespace ingot
