#include "runtime/profile.h"

#include <algorithm>

#include "runtime/buffer.h"
#include "runtime/failure.h"

namespace ingot::runtime {
namespace {

constexpr int64_t max_repeats = 1'000'000;

double median(std::vector<double>& samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace

Profiler::Profiler(Device& device, int64_t step_count, int64_t repeats)
    : device_(device), step_count_(step_count), repeats_(repeats) {
  if (repeats < 1 || repeats > max_repeats)
    throw Failure(INGOT_INVALID_ARGUMENT, "a profile needs from 1 to ", max_repeats, " repeats, but got ", repeats);
  device.synchronize();
  const size_t expected_marks = (step_count + 1) * repeats;
  stopwatch_ = device.make_stopwatch(expected_marks);
  marks_.reserve(expected_marks);
}

void Profiler::begin_step(int64_t step, int64_t bytes) {
  if (step < no_step || step >= step_count_) throw Failure(INGOT_INTERNAL_ERROR, "the entry has no step ", step);
  if (repeat_ == warm_up) return;
  step_range_.reset();
  if (step != no_step) step_range_.emplace(step);
  marks_.push_back({repeat_, step, bytes});
  stopwatch_->mark();
}

void Profiler::summarise(ingot_step_profile* steps) {
  device_.synchronize();
  std::fill_n(steps, step_count_, ingot_step_profile{});
  std::vector seconds(step_count_, std::vector<double>(repeats_));
  for (size_t i = 0; i < marks_.size(); ++i) {
    const auto [repeat, step, bytes] = marks_[i];
    if (step == no_step) continue;
    seconds[step][repeat] += stopwatch_->seconds_between(i, i + 1);
    if (repeat == 0) steps[step].bytes += bytes;
  }
  for (int64_t step = 0; step < step_count_; ++step) steps[step].seconds = median(seconds[step]);
}

double profile_copy(Device& device, size_t bytes, int64_t repeats) {
  Profiler profiler(device, 1, repeats);
  if (bytes == 0) return 0;
  Buffer from(device), to(device);
  device.fill_zero(from.reserve(bytes), bytes);  // untouched host pages would all be one cached page
  to.reserve(bytes);
  ingot_step_profile step;
  profiler.measure(
      [&] {
        profiler.begin_step(0, 0);
        device.copy(to.address(), from.address(), bytes);
      },
      &step);
  return step.seconds;
}

}  // namespace ingot::runtime
