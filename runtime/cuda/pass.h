// One go through the library calls that do a piece of work.
#pragma once

#include <algorithm>
#include <optional>

#include "runtime/cuda/driver.h"
#include "runtime/lapack.h"

namespace ingot::runtime {

// A rehearsal queues nothing. It sets up what the calls need, and learns how much scratch memory they take.
class Pass {
 public:
  Pass() = default;
  Pass(CUstream stream, int64_t scratch, int64_t host_scratch)
      : stream_(stream), scratch_(scratch), host_scratch_(host_scratch) {}

  bool is_rehearsal() const { return !stream_; }
  CUstream stream() const { return *stream_; }

  // Scratch for `count` members, which lasts until `rewind`.
  Array take(int64_t count, size_t bytes_each) {
    const Array taken{scratch_ + static_cast<int64_t>(used_), static_cast<int64_t>(bytes_each)};
    used_ += count * bytes_each;
    used_ += -used_ % INGOT_WORKSPACE_ALIGNMENT;
    bytes_ = std::max(bytes_, used_);
    return taken;
  }
  void rewind() { used_ = 0; }

  // Scratch on the host, for one call.
  Array take_on_host(size_t bytes) {
    host_bytes_ = std::max(host_bytes_, bytes);
    return {host_scratch_};
  }

  size_t bytes() const { return bytes_; }
  size_t host_bytes() const { return host_bytes_; }

 private:
  std::optional<CUstream> stream_;
  int64_t scratch_ = 0, host_scratch_ = 0;
  size_t used_ = 0, bytes_ = 0, host_bytes_ = 0;
};

}  // namespace ingot::runtime
