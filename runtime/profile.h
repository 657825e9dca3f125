// Times steps. Repeats are queued back to back and waited for once, so that a GPU does not idle between them.
#pragma once

#include <optional>
#include <vector>

#include "runtime/device.h"
#include "runtime/nvtx.h"

namespace ingot::runtime {

class Profiler {
 public:
  Profiler(Device& device, int64_t step_count, int64_t repeats);

  // Runs `work`, which calls begin_step, once to warm up and then once for each repeat.
  void measure(const auto& work, ingot_step_profile* steps) {
    work();
    for (repeat_ = 0; repeat_ < repeats_; ++repeat_) {
      work();
      begin_step(no_step, 0);
    }
    summarise(steps);
  }

  // A step lasts until the next begins. One that begins several times in a call gets the sum.
  void begin_step(int64_t step, int64_t bytes);

 private:
  static constexpr int64_t no_step = -1, warm_up = -1;

  struct Mark {
    int64_t repeat, step, bytes;
  };

  void summarise(ingot_step_profile* steps);

  Device& device_;
  int64_t step_count_, repeats_, repeat_ = warm_up;
  std::unique_ptr<Stopwatch> stopwatch_;
  std::vector<Mark> marks_;
  std::optional<Range> step_range_;
};

double profile_copy(Device& device, size_t bytes, int64_t repeats);

}  // namespace ingot::runtime
