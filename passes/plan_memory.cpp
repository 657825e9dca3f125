#include <algorithm>

#include "passes/passes.h"

namespace ingot {
namespace {

using Storage = Buffer::Storage;

// Enough for any vector access and any library.
constexpr int64_t alignment = 256;

// A stretch of the workspace that buffers use one after another.
struct Slot {
  Size bytes;
  size_t busy_until;
  std::vector<int> buffers;
};

// Sizes cannot all be compared until the call, so a slot is as large as the largest of its buffers turns out to be.
Size lay_out_workspace(Schedule& schedule, Place place) {
  std::vector<size_t> last_use(schedule.buffers.size());
  for (size_t i = 0; i < schedule.steps.size(); ++i)
    for (const int buffer : schedule.steps[i].reads()) last_use[buffer] = i;

  std::vector<Slot> slots;
  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    for (const int number : schedule.steps[i].writes()) {
      const Buffer& buffer = schedule.buffers[number];
      if (buffer.storage != Storage::Temporary || buffer.place != place || schedule.steps[i].reads(number)) continue;
      const Size bytes = buffer.bytes() * buffer.has_own_memory();
      const auto misfit = [&](const Slot& slot) {
        return std::tuple(slot.busy_until >= i, slot.bytes != bytes, std::abs(degree(slot.bytes) - degree(bytes)));
      };
      // A twin holds the carry from one trip to the next.
      auto slot = buffer.twin ? slots.end() : std::ranges::min_element(slots, {}, misfit);
      if (slot == slots.end() || slot->busy_until >= i) slot = slots.insert(slots.end(), {bytes});
      slot->bytes = max(slot->bytes, bytes);
      slot->busy_until = buffer.twin ? schedule.steps.size() : std::max(last_use[number], i);
      slot->buffers.push_back(number);
    }
  }

  Size end;
  for (const Slot& slot : slots) {
    for (const int number : slot.buffers) schedule.buffers[number].offset = end;
    end = end + ceil_divide(slot.bytes, alignment) * alignment;
  }
  return end;
}

}  // namespace

void plan_memory(Program& program, const PassOptions&) {
  Schedule& schedule = *program.schedule;
  schedule.device_workspace = lay_out_workspace(schedule, Place::Device);
  schedule.host_workspace = lay_out_workspace(schedule, Place::Host);
}

}  // namespace ingot
