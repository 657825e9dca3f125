#include <algorithm>
#include <ranges>
#include <utility>

#include "ir/index_map.h"
#include "ir/region.h"
#include "passes/passes.h"
#include "passes/working_copies.h"

namespace ingot {
namespace {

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
bool is_apart(const Index& index, const TileStore& store) {
  const auto may_meet = [](const Size& a, const Size& b) {
    return a.varies() || b.varies() || (a - b).constant().value_or(0) == 0;
  };
  return !std::ranges::equal(index, store.index, may_meet);
}

// Whether the step could write to the parameter what it writes to `updated`, and spoil nothing that it has yet to read.
bool can_overwrite(const Step& step, int updated, int parameter, bool is_dense) {
  if (std::holds_alternative<TransferStep>(step.work)) return step.place == Place::Host;
  const auto* kernel = std::get_if<KernelStep>(&step.work);
  if (kernel == nullptr) return is_dense && !step.reads(parameter) && !step.writes(parameter);
  const TileProgram& program = kernel->program;
  for (const TileStore& store : program.stores)
    for (const TileStore& other : program.stores)
      if (store.buffer == updated && other.buffer == parameter && !is_apart(other.index, store)) return false;
  return std::ranges::all_of(std::views::iota(0, static_cast<int>(program.ops.size())), [&](int op) {
    const auto replaces_it = [&](const TileStore& store) {
      return store.buffer == updated && is_own(program, op, store);
    };
    const auto spares_it = [&](const TileStore& store) {
      return store.buffer != updated || is_apart(program.ops[op].index, store);
    };
    return !program.ops[op].reads(parameter) || std::ranges::any_of(program.stores, replaces_it) ||
           std::ranges::all_of(program.stores, spares_it);
  });
}

// Where a final copy puts a temporary in its parameter.
struct Destination {
  Destination(const Schedule& schedule, const Step& copy)
      : temporary(copy.reads()[0]),
        parameter(copy.writes()[0]),
        whole_(make_index(schedule.buffers[temporary].shape, "i")),
        window_(std::get<KernelStep>(copy.work).program.stores[0].index),
        is_whole_(window_ == whole_ && schedule.buffers[temporary].shape == schedule.buffers[parameter].shape) {}

  bool is_whole() const { return is_whole_; }

  // Gives a kernel's stores to the temporary their indices in the parameter.
  void aim(TileProgram& program) const {
    for (TileStore& store : program.stores) {
      if (store.buffer != temporary) continue;
      const Index own = std::exchange(store.index, window_);
      for (Size& place : store.index) place = substitute(place, whole_, own);
    }
  }

  int temporary, parameter;

 private:
  Index whole_, window_;
  bool is_whole_;
};

// Only kernels take a parameter's strides without a copy.
bool could_not_read(const Step& step, const Destination& to, bool is_dense) {
  return step.reads(to.temporary) && (!to.is_whole() || (!is_dense && !step.is_kernel()));
}

using Position = std::vector<Step>::iterator;

// Lets the step that makes the temporary write to the parameter instead, if it can.
void try_update_in_place(Schedule& schedule, Position copy, bool is_dense) {
  std::vector<Step>& steps = schedule.steps;
  const Destination to(schedule, *copy);
  const auto producer = std::ranges::find_if(steps, [&](const Step& step) { return step.writes(to.temporary); });
  const auto forbids = [&](const Step& later) {
    return &later != &*copy && (later.reads(to.parameter) || later.writes(to.temporary) ||
                                (later.writes(to.parameter) && &later < &*copy) || could_not_read(later, to, is_dense));
  };
  Step in_place = *producer;
  if (in_place.is_kernel()) to.aim(std::get<KernelStep>(in_place.work).program);
  if ((!in_place.is_kernel() && !to.is_whole()) || !can_overwrite(in_place, to.temporary, to.parameter, is_dense) ||
      std::any_of(producer + 1, steps.end(), forbids))
    return;
  *producer = std::move(in_place);
  steps.erase(copy);
  schedule.replace_buffer(to.temporary, to.parameter);
}

// Says whether the work could have the parameter itself, so that the copies there and back could go.
bool try_work_in_place(Schedule& schedule, Position back, bool is_dense) {
  const Destination to(schedule, *back);
  const std::optional<WorkingCopy> copy = needless_copy(schedule, to.temporary);
  const auto forbids = [&](const Step& step) {
    return &step != &*back && (step.writes(to.parameter) || could_not_read(step, to, is_dense));
  };
  if (!copy || copy->original != to.parameter || !to.is_whole() || std::ranges::any_of(schedule.steps, forbids))
    return false;
  drop_fetch(*copy);
  schedule.steps.erase(back);
  schedule.replace_buffer(to.temporary, to.parameter);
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
  join_scatters(schedule);
  std::vector<Step>& steps = schedule.steps;
  for (ptrdiff_t left = std::ssize(steps); left > 0; --left) {
    const auto step = steps.end() - left;
    if (schedule.is_final_copy(*step) && !try_work_in_place(schedule, step, is_body))
      try_update_in_place(schedule, step, is_body);
  }
  schedule.erase_idle_kernels();
}

}  // namespace

void update_in_place(Program& program, const PassOptions& /*options*/) { update_all(*program.schedule, false); }

}  // namespace ingot
