#include "runtime/regions.h"

namespace ingot::runtime {
namespace {

// Why the module was last asked for a region's steps.
enum Trip : int64_t { None, ToRun, ToHoldBack, ToSetUp };

}  // namespace

int64_t next_trip(Device& device, const Watcher& watcher, int64_t flag, int64_t flags, int64_t trip) {
  const bool is_loop = !(flags & INGOT_REGION_ONCE), varies = flags & INGOT_REGION_VARIES;
  const Condition condition{flag, is_loop ? watcher.device_record() : 0, is_loop};
  if (trip == ToSetUp || (trip == ToHoldBack && device.end_region(condition))) return None;
  if (trip != None && !is_loop) return None;

  const bool can_hold_back = trip == None && !varies && device.can_hold_regions();
  if (device.issue() == Issue::Never) return ToSetUp;
  if (is_loop && watcher.has_host_just_failed()) return None;
  if (!can_hold_back) return device.test(condition) ? ToRun : None;
  device.begin_region(condition);
  return ToHoldBack;
}

}  // namespace ingot::runtime
