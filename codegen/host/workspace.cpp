#include "codegen/host/workspace.h"

#include <ingot/module.h>

#include "codegen/host/layouts.h"
#include "ir/region.h"

namespace ingot::codegen::host {
namespace {

// What a region needs is known only from all of its trips. The first is a good guess at it.
Expr likely_bytes(Frame& frame, const LoweredEntry& entry, const LoweredStep& step) {
  const Expr zero = frame.builder().integer(0);
  Expr most;
  within_trip(frame, entry, step, zero, [&] {
    most = frame.size(step.body->workspace(step.step->place).most_alive);
    for (const LoweredStep& inner : step.body->steps)
      if (const auto* nested = std::get_if<RegionStep>(&inner.step->work))
        most = maximum(most, frame.size(nested->beside) + likely_bytes(frame, *step.body, inner));
  });
  const Size trips = std::get<RegionStep>(step.step->work).region->trips.value_or(1);
  return select(frame.size(trips) > 0, most, zero);
}

void arrange(Frame& frame, const LoweredEntry& entry, Place place) {
  const Workspace& workspace = entry.workspace(place);
  if (workspace.blocks.empty()) return;
  Builder& builder = frame.builder();
  const auto number = [&](size_t n) { return builder.integer(static_cast<int64_t>(n)); };
  std::vector<Expr> blocks;
  for (const Workspace::Block& block : workspace.blocks)
    blocks.insert(blocks.end(), {number(block.begin), number(block.end), frame.size(block.bytes)});
  size_t regions = 0;
  for (size_t i = 0; i < entry.steps.size(); ++i) {
    if (!entry.steps[i].body || entry.steps[i].step->place != place) continue;
    blocks.insert(blocks.end(), {number(i), number(i + 1), likely_bytes(frame, entry, entry.steps[i])});
    ++regions;
  }
  const Expr answer = frame.words("offsets", {});
  builder.reserve(answer, std::ssize(workspace.arranged));
  frame.return_if_failed(
      frame.call(INGOT_RUNTIME_MEMBER(arrange),
                 {number(workspace.blocks.size() + regions), number(regions), frame.words("blocks", blocks), answer}));
  for (size_t i = 0; i < workspace.arranged.size(); ++i)
    frame.define(workspace.arranged[i], builder.load(answer, number(i)));
}

}  // namespace

void arrange_workspaces(Frame& frame, const LoweredEntry& entry) {
  for (const Place place : {Place::Device, Place::Host}) arrange(frame, entry, place);
}

}  // namespace ingot::codegen::host
