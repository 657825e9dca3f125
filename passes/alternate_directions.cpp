#include <algorithm>

#include "passes/passes.h"

namespace ingot {
namespace {

// What earlier steps touched has left the cache.
constexpr size_t farthest_steps = 4;
constexpr int64_t cached_bytes = 8 << 20;

bool is_backwards(const Step& step) {
  const auto* kernel = std::get_if<KernelStep>(&step.work);
  return kernel != nullptr && kernel->program.is_backwards;
}

// Whether the program reads, at each of its points, a buffer that the step went through and the cache may not hold.
bool follows(const TileProgram& program, const Step& earlier, std::span<const Buffer> buffers) {
  const std::vector<int> reads = earlier.reads();
  const std::vector<int> writes = earlier.writes();
  return std::ranges::any_of(program.ops, [&](const TileOp& op) {
    return op.kind == TileOp::Kind::Load &&
           std::ranges::count(reads, op.buffer) + std::ranges::count(writes, op.buffer) > 0 &&
           program.spans_all_axes(op.index) && buffers[op.buffer].bytes().bounds().high > cached_bytes;
  });
}

}  // namespace

void alternate_directions(Program& program, const PassOptions& options) {
  Schedule& schedule = *program.schedule;
  for (size_t number = 0; number < schedule.steps.size() && options.optimize; ++number) {
    auto* kernel = std::get_if<KernelStep>(&schedule.steps[number].work);
    if (kernel == nullptr || schedule.steps[number].place != Place::Device) continue;
    if (kernel->program.extent(TileAxis::Role::Grid) == 1) continue;
    for (size_t earlier = number; earlier-- > number - std::min(number, farthest_steps);) {
      if (!follows(kernel->program, schedule.steps[earlier], schedule.buffers)) continue;
      kernel->program.is_backwards = !is_backwards(schedule.steps[earlier]);
      break;
    }
  }
}

}  // namespace ingot
