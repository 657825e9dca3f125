#include "passes/pipeline.h"

#include <array>

#include "passes/passes.h"

namespace ingot {
namespace {

constexpr auto passes = std::to_array<Pass>({
    {"insert-casts", insert_casts, Stage::Typed},  // first: every later rule sees operands of one type
    {"stabilise", stabilise, Stage::Typed},        // before simplification can disguise an unstable form
    {"simplify", simplify, Stage::Typed},
    {"place", place, Stage::Placed},  // before fusion: a kernel lives in one place
    {"fuse", fuse, Stage::Scheduled},
    {"plan-memory", plan_memory, Stage::Planned},  // last: any later edit would change lifetimes
});

}  // namespace

std::span<const Pass> pipeline() { return passes; }

Program run_passes(Function function, const PassOptions& options, const PassObserver& observe) {
  Program program{std::move(function)};
  const auto finish = [&](std::string_view pass, Stage stage) {
    verify(program, stage, pass);
    if (observe) observe(pass, program);
  };
  finish(before_passes, Stage::Elaborated);
  for (const auto& [name, run, establishes] : passes) {
    try {
      run(program, options);
    } catch (Error& error) {
      // The size algebra knows no places.
      if (!error.location) error.location = program.function.location;
      throw;
    }
    finish(name, establishes);
  }
  return program;
}

}  // namespace ingot
