#include "runtime/watcher.h"

#include <algorithm>
#include <utility>

namespace ingot::runtime {

void Watcher::watch(Assertions::Checks checks, int64_t* answer) {
  const DeviceRecords clean;
  answer[0] = has_own_record() ? device_memory_.reserve_filled(&clean, sizeof clean) : to_address(&host_);
  answer[1] = to_address(&host_);
  has_watched_ = is_watching_ = true;

  std::shared_ptr<Announcement> announcement = assertions_.find(checks);
  if (!announcement) {
    if (!assertions_.has_room_for(checks) && !device_.is_capturing()) make_room();
    announcement = assertions_.add(checks);
  }
  device_.hold(announcement);
  answer[2] = announcement->first_ticket;
}

void Watcher::end_call() {
  if (!is_watching_) return;
  const bool is_hosts_first = has_host_just_failed();
  host_.earlier_failure = host_.failure;
  if (!has_own_record()) return;
  const int64_t record = device_memory_.address();
  if (is_hosts_first) device_.copy(record + offsetof(DeviceRecords, at_host_failure), record, sizeof host_);
  device_.copy(record + offsetof(FailureRecord, earlier_failure), record, sizeof host_.failure);
}

ingot_status Watcher::report(ErrorRecord& errors) {
  if (has_watched_) collect();
  const std::optional<Failed> failed = std::exchange(collected_, std::nullopt);
  return failed ? errors.record(failed->assertion.check(), nullptr, failed->batch_index) : INGOT_OK;
}

// Tickets are about to change hands, so none may be left in a record, or in a call that can be repeated.
void Watcher::make_room() {
  collect();
  device_.forget_calls();
  assertions_.forget_unused();
}

void Watcher::collect() {
  DeviceRecords device;
  if (has_own_record()) device_.download(&device, device_memory_.address(), sizeof device);
  uint64_t first = device.present.failure;
  if (has_host_failure()) {
    const auto [failure, earlier_failure] = device.at_host_failure;
    first = earlier_failure != FailureRecord::none ? earlier_failure : std::min(failure, host_.failure);
  }
  if (first == FailureRecord::none) return;

  const DeviceRecords clean;
  if (has_own_record()) device_.upload(device_memory_.address(), &clean, sizeof clean);
  host_ = {};
  if (collected_) return;
  const Assertion& assertion = assertions_.at(static_cast<int64_t>(first >> INGOT_TICKET_SHIFT));
  const auto member = static_cast<int64_t>(first % (uint64_t{1} << INGOT_TICKET_SHIFT));
  collected_ = {assertion, assertion.check().status & INGOT_UNBATCHED ? -1 : member};
}

}  // namespace ingot::runtime
