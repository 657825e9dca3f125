#include <algorithm>
#include <ranges>

#include "ir/index_map.h"
#include "ir/region.h"
#include "ir/strips.h"
#include "ir/tile_copy.h"
#include "passes/passes.h"

namespace ingot {
namespace {

// All elements of a tensor whose position along one axis lies in a range.
struct Band {
  int axis;
  Size first, count;
};

auto toucher_of(int buffer) {
  return [buffer](const Step& step) { return step.reads(buffer) || step.writes(buffer); };
}

bool is_whole_axis(const Size& position, const Size& extent) {
  return position.varies() ? position.is_index() && TileAxis{position}.extent() == extent : extent == 1;
}

// The only store to a buffer, if it is a plain one that gives each of its elements along all other axes a point.
const TileStore* sweeping_store(const TileProgram& program, int buffer, const Shape& shape, const Size& trip = 0) {
  const auto store = std::ranges::find(program.stores, buffer, &TileStore::buffer);
  if (std::ranges::count(program.stores, buffer, &TileStore::buffer) != 1 || store->guard != 0 || store->combiner)
    return nullptr;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Size& position = store->index[axis];
    if (trip != 0 && depends_on(position, trip)) continue;
    if (!is_whole_axis(position, shape[axis]) || (position.varies() && std::ranges::count(store->index, position) > 1))
      return nullptr;
  }
  return &*store;
}

// What the trips of a loop store to a carry, if one kernel does and they load none of that before they have.
std::optional<Band> overwritten_band(const Region& loop, int carry) {
  const Schedule& body = *loop.body.schedule;
  const auto touches = toucher_of(carry);
  const auto step = std::ranges::find_if(body.steps, touches);
  if (std::ranges::count_if(body.steps, touches) != 1 || !step->is_kernel()) return std::nullopt;
  const TileProgram& program = std::get<KernelStep>(step->work).program;
  const Size& count = program.trip.varies() ? program.trip : loop.counter;
  const TileStore* store = sweeping_store(program, carry, body.buffers[carry].shape, count);
  const std::optional<Motion> motion = store != nullptr ? motion_of(store->index, count) : std::nullopt;
  if (!motion || (motion->pace != 1 && motion->pace != -1) || motion->first.varies()) return std::nullopt;
  const Size in_time = !program.trip.varies() && loop.counts_down ? -motion->pace : motion->pace;
  const auto loads_too_soon = [&](const TileOp& op) {
    return op.reads(carry) &&
           (in_time * (store->index[motion->axis] - op.index[motion->axis])).constant().value_or(0) <= 0;
  };
  const auto is_derived = [&](const DerivedSize& derived) { return depends_on(motion->first, derived.variable); };
  if (std::ranges::any_of(program.ops, loads_too_soon) ||
      std::ranges::any_of(loop.body.function.derived_sizes, is_derived))
    return std::nullopt;
  return Band{motion->axis, motion->pace == 1 ? motion->first : motion->first + 1 - *loop.trips, *loop.trips};
}

bool is_plain_map(const TileProgram& program) {
  return program.stores.size() == 1 && program.axes_with(TileAxis::Role::Row).empty() && !program.has_tiles() &&
         !has_strips(program);
}

// The map without the points at which this index lies in the band.
TileProgram around(const TileProgram& map, const Size& index, const Band& band) {
  const Size left = max(TileAxis{index}.extent() - band.count, 0);
  const Size place = left == 1 ? 0 : Size::index(index.atom()->name, left);
  TileProgram rest = outline_of(map);
  if (left == 0) return rest;
  std::ranges::find(rest.axes, index, &TileAxis::index)->index = place;
  std::erase_if(rest.axes, [](const TileAxis& axis) { return !axis.index.varies(); });
  TileCopier(rest).copy_stores(map, {index}, {place + band.count * is_negative(band.first - 1 - place)});
  return rest;
}

void skip_band(std::span<Step> earlier, int buffer, const Shape& shape, const Band& band) {
  const auto last = std::find_if(earlier.rbegin(), earlier.rend(), toucher_of(buffer));
  auto* kernel = last != earlier.rend() ? std::get_if<KernelStep>(&last->work) : nullptr;
  if (kernel == nullptr || !is_plain_map(kernel->program)) return;
  const TileStore* store = sweeping_store(kernel->program, buffer, shape);
  if (store != nullptr && store->index[band.axis].varies())
    kernel->program = around(kernel->program, store->index[band.axis], band);
}

}  // namespace

void skip_overwritten(Program& program, const PassOptions& options) {
  if (!options.optimize) return;
  std::vector<Step>& steps = program.schedule->steps;
  for (size_t number = 0; number < steps.size(); ++number) {
    const auto* nested = std::get_if<RegionStep>(&steps[number].work);
    if (nested == nullptr || nested->region->flag || nested->region->counter == 0) continue;
    const Schedule& body = *nested->region->body.schedule;
    for (int carry = 0; carry < std::ssize(body.buffers); ++carry) {
      const Buffer& inner = body.buffers[carry];
      if (inner.storage != Buffer::Storage::Parameter) continue;
      const int outer = *nested->buffers[inner.position];
      const std::optional<Band> band = overwritten_band(*nested->region, carry);
      if (band && std::ranges::count(nested->buffers, outer) == 1 &&
          program.schedule->buffers[outer].shape == inner.shape)
        skip_band(std::span(steps).first(number), outer, inner.shape, *band);
    }
  }
  program.schedule->erase_idle_kernels();
}

}  // namespace ingot
