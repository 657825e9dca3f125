// Failures that depend on values: the records of ingot/module.h, and what a synchronisation makes of them.
#pragma once

#include "runtime/assertions.h"
#include "runtime/buffer.h"

namespace ingot::runtime {

// The records last as long as the context, since a graph that the caller captured may write to them at any time.
class Watcher {
 public:
  explicit Watcher(Device& device) : device_(device), device_memory_(device) {}

  void begin_call() { is_watching_ = false; }
  // As ingot_runtime.watch.
  void watch(Assertions::Checks checks, int64_t* answer);
  // Keeps later calls from displacing this one's failure.
  void end_call();
  bool has_host_failure() const { return host_.failure != FailureRecord::none; }
  bool has_host_just_failed() const { return host_.has_just_failed(); }
  // The address of a GPU's record, or 0 if this call cannot fail there.
  int64_t device_record() const { return is_watching_ ? device_memory_.address() : 0; }

  // Puts the first failure on record, and clears it. The device must have finished its work.
  ingot_status report(ErrorRecord& errors);

 private:
  // The second is the first as it was at the end of the call in which the host failed, which orders their failures.
  struct DeviceRecords {
    FailureRecord present, at_host_failure;
  };
  struct Failed {
    Assertion assertion;
    int64_t batch_index;
  };

  bool has_own_record() const { return device_.id().device_type != kDLCPU; }
  void make_room();
  void collect();

  Device& device_;
  Assertions assertions_;
  FailureRecord host_;
  Buffer device_memory_;
  std::optional<Failed> collected_;
  bool has_watched_ = false, is_watching_ = false;
};

}  // namespace ingot::runtime
