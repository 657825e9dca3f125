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

// The regions come after the blocks.
void arrange(ModuleWriter& writer, Frame& frame, const LoweredEntry& entry, Place place) {
  const Workspace& workspace = entry.workspace(place);
  if (workspace.blocks.empty()) return;
  scalar::Global lifetimes{text("{}_{}_lifetimes", writer.prefix, entry.function().name), scalar::Global::Kind::Words};
  std::vector<Expr> bytes;
  const auto add = [&](size_t begin, size_t end, Expr amount) {
    lifetimes.fields.insert(lifetimes.fields.end(), {static_cast<int64_t>(begin), static_cast<int64_t>(end)});
    bytes.push_back(amount);
  };
  for (const Workspace::Block& block : workspace.blocks) add(block.begin, block.end, frame.size(block.bytes));
  for (size_t i = 0; i < entry.steps.size(); ++i)
    if (entry.steps[i].body && entry.steps[i].step->place == place)
      add(i, i + 1, likely_bytes(frame, entry, entry.steps[i]));
  if (!writer.lifetimes.contains(&workspace))
    writer.lifetimes[&workspace] = writer.modules.host.add_global(std::move(lifetimes));

  Builder& builder = frame.builder();
  const Expr answer = frame.words("offsets", {});
  builder.reserve(answer, std::ssize(workspace.arranged));
  frame.return_if_failed(
      frame.call(INGOT_RUNTIME_MEMBER(arrange),
                 {builder.integer(std::ssize(bytes)), builder.integer(std::ssize(bytes) - std::ssize(workspace.blocks)),
                  builder.symbol(writer.lifetimes.at(&workspace).symbol, scalar::Type::opaque("const int64_t")),
                  frame.words("block_bytes", bytes), answer}));
  for (int64_t i = 0; i < std::ssize(workspace.arranged); ++i)
    frame.define(workspace.arranged[i], builder.load(answer, builder.integer(i)));
}

}  // namespace

void arrange_workspaces(ModuleWriter& writer, Frame& frame, const LoweredEntry& entry) {
  for (const Place place : {Place::Device, Place::Host}) arrange(writer, frame, entry, place);
}

}  // namespace ingot::codegen::host
