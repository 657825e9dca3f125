// The caller's stream.
#pragma once

#include <optional>
#include <vector>

#include "runtime/cuda/primary_context.h"

namespace ingot::runtime {

struct Capture {
  cuuint64_t id;
  CUgraph graph;
};

// Between two visits its owner may begin or end a capture, or destroy it. So every visit that queues work leaves an
// event behind, and the next stream waits for that.
class Stream {
 public:
  Stream(PrimaryContext& context, CUstream handle);

  CUstream handle() const { return handle_; }
  // The handle, to queue work on.
  CUstream queue() {
    has_new_work_ = true;
    return handle_;
  }
  // A non-blocking stream of the runtime's own. Captures that nest take one for each depth.
  CUstream side(size_t depth = 0);

  // Whether work would not run now: the stream is being captured, or is the default one and so barred by a capture.
  bool is_capturing();
  // Throws if it is, naming what the call needs.
  void require_no_capture(const char* need);
  // The capture that work would join. Throws if there is none that is still valid.
  Capture capture() const;

  void end_visit() noexcept;
  // These two never touch the present stream.
  void change_to(CUstream next);
  void wait_for_earlier_visits();

 private:
  std::shared_ptr<CUevent_st> make_event();

  const Driver& driver_;
  PrimaryContext& context_;
  CUstream handle_;
  std::vector<std::shared_ptr<CUstream_st>> sides_;
  std::shared_ptr<CUevent_st> last_queued_, last_captured_;
  std::optional<cuuint64_t> last_capture_;

  // Of this visit.
  std::optional<bool> is_capturing_;
  bool has_new_work_ = false;
};

}  // namespace ingot::runtime
