// A state such as f32[n, 3], whose components need each other, could neither be updated in place nor stay in registers.
// It can once a point has all the components.
#include <algorithm>
#include <set>

#include "ir/region.h"
#include "ir/strips.h"
#include "passes/passes.h"

namespace ingot {
namespace {

using Kind = TileOp::Kind;

constexpr int64_t most_components = 16;

// The axes along which points load other elements of a carry than they store. Nothing, unless all steps after
// the kernel copy whole carries.
std::optional<std::set<Size>> mixed_axes(const Schedule& body, const TileProgram& program) {
  std::set<Size> mixed;
  for (const Step& copy : std::span(body.steps).subspan(1)) {
    if (!body.is_final_copy(copy)) return std::nullopt;
    const int carry = copy.writes()[0];
    const int next = copy.reads()[0];
    if (body.buffers[next].shape != body.buffers[carry].shape) return std::nullopt;
    const Index& stored = std::ranges::find(program.stores, next, &TileStore::buffer)->index;
    for (const TileOp& op : program.ops) {
      if (op.kind != Kind::Load || op.buffer != carry) continue;
      for (size_t axis = 0; axis < stored.size(); ++axis)
        if (op.index[axis] != stored[axis]) mixed.insert(stored[axis]);
    }
  }
  return mixed;
}

void unroll(const Schedule& body, TileProgram& program) {
  if (program.has_tiles() || program.has(Kind::Bind) || !program.axes_with(TileAxis::Role::Row).empty()) return;
  std::optional<std::set<Size>> mixed = mixed_axes(body, program);
  if (!mixed || mixed->empty()) return;
  TileProgram whole = program;
  int64_t components = 1;
  for (TileAxis& axis : whole.axes) {
    const std::optional<int64_t> extent = mixed->erase(axis.index) > 0 ? axis.extent().constant() : 1;
    if (!extent || *extent < 1 || *extent > most_components / components) return;
    components *= *extent;
    axis.strip = static_cast<int>(*extent);
  }
  if (!mixed->empty()) return;
  whole = with_strips_unrolled(whole);
  if (whole.ops.size() <= most_unrolled_ops) program = std::move(whole);
}

}  // namespace

void unroll_carries(Program& program, const PassOptions& options) {
  for (const Step& step : program.schedule->steps) {
    const auto* nested = std::get_if<RegionStep>(&step.work);
    if (!options.optimize || nested == nullptr || nested->region->is_branch || step.place != Place::Device) continue;
    Schedule& body = *nested->region->body.schedule;
    if (auto* kernel = body.steps.empty() ? nullptr : std::get_if<KernelStep>(&body.steps[0].work))
      unroll(body, kernel->program);
  }
}

}  // namespace ingot
