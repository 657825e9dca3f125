#include "passes/pipeline.h"

#include <algorithm>
#include <array>

#include "ir/build.h"
#include "ir/region.h"
#include "passes/passes.h"

namespace ingot {
namespace {

constexpr auto passes = std::to_array<Pass>({
    {"insert-casts", insert_casts, Stage::Typed},    // first: every later rule sees operands of one type
    {"stabilise", stabilise, Stage::Typed},          // before simplification can disguise an unstable form
    {"differentiate", differentiate, Stage::Typed},  // an unstable form's derivative would be worse still
    {"unmark", unmark, Stage::Typed},                // not sooner: a derivative may pass through a body that is done
    {"check-nan", check_nan, Stage::Typed, true},    // before a branch that is not taken can be computed anyway
    {"trim-regions", trim_regions, Stage::Typed},
    {"simplify", simplify, Stage::Typed},
    {"batch-products", batch_products, Stage::Typed},
    {"hoist-invariants", hoist_invariants, Stage::Typed},
    {"place", place, Stage::Placed},  // before fusion: a kernel lives in one place
    {"fuse", fuse, Stage::Scheduled},
    {"unroll-carries", unroll_carries, Stage::Scheduled},
    {"update-in-place", update_in_place, Stage::Scheduled, true},
    {"fuse-trips", fuse_trips, Stage::Scheduled},  // a body that needs a copy at its end is not one kernel
    {"skip-overwritten", skip_overwritten, Stage::Scheduled},
    {"fuse-totals", fuse_totals, Stage::Scheduled},
    {"defer-stores", defer_stores, Stage::Scheduled},
    {"alternate-carries", alternate_carries, Stage::Scheduled},
    {"relay-sums", relay_sums, Stage::Scheduled},  // the order of the kernels and their buffers are settled
    {"alternate-directions", alternate_directions, Stage::Scheduled},
    {"plan-memory", plan_memory, Stage::Planned},  // last: any later edit would change lifetimes
});

void run_from_within(const Pass& pass, Program& program, const PassOptions& options);

void run_on_bodies(const Pass& pass, Program& program, const PassOptions& options) {
  if (program.schedule) {
    for (Step& step : program.schedule->steps) {
      if (auto* nested = std::get_if<RegionStep>(&step.work)) {
        nested->region = std::make_shared<Region>(*nested->region);
        run_from_within(pass, nested->region->body, options);
      }
    }
  } else if (has_regions(program.function)) {
    program.function = rewrite(program.function, [&](Graph& graph, Value old, std::vector<Value> operands) {
      if (old.op() != Op::Region) return rebuild(graph, old, std::move(operands));
      const auto region = std::make_shared<Region>(region_of(old));
      run_from_within(pass, region->body, options);
      Node node{old.op(), std::move(operands), old.type(), old.attributes(), old.place()};
      node.attributes.region = region;
      return graph.add(std::move(node));
    });
  }
}

// The body of a region goes through each pass just before the function that holds it.
void run_from_within(const Pass& pass, Program& program, const PassOptions& options) {
  if (!pass.sees_to_regions) run_on_bodies(pass, program, options);
  pass.run(program, options);
  verify(program, pass.establishes, pass.name);
}

}  // namespace

std::span<const Pass> pipeline() { return passes; }

Program run_passes(Function function, const PassOptions& options, const PassObserver& observe, std::string_view last) {
  Program program{std::move(function)};
  verify(program, Stage::Elaborated, before_passes);
  if (observe) observe(before_passes, program);
  for (const Pass& pass : passes) {
    try {
      run_from_within(pass, program, options);
    } catch (Error& error) {
      // The size algebra knows no places.
      if (!error.location) error.location = program.function.location;
      throw;
    }
    if (observe) observe(pass.name, program);
    if (pass.name == last) break;
  }
  return program;
}

}  // namespace ingot
