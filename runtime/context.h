// The state behind an ingot_context, and the course of a call.
#pragma once

#include <map>

#include "runtime/buffer.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/frame.h"
#include "runtime/profile.h"

namespace ingot::runtime {

class Context {
 public:
  explicit Context(const ingot_context_options& options);

  // For applications.
  void call(const ingot_entry& entry, std::span<const ingot_value> values);
  void prepare(const ingot_entry& entry, std::span<const ingot_value> parameters);
  size_t workspace_size(const ingot_entry& entry, std::span<const ingot_value> parameters);
  void release_caches();
  int64_t allocate(size_t bytes);
  void free(int64_t address);
  void profile(const ingot_entry& entry, std::span<const ingot_value> values, int64_t repeats,
               ingot_step_profile* steps);
  std::span<const int64_t> result_sizes(const ingot_entry& entry, std::span<const ingot_value> parameters);

  // For the module that is running.
  void begin_step(int64_t step, int64_t bytes);
  int64_t constant(int64_t index, const void* bytes, int64_t size);
  int64_t counters();
  bool is_rehearsing() const { return is_rehearsing_; }
  ThreadPool& threads() { return threads_; }
  Buffer& staging() { return staging_; }

  Device& device() { return *device_; }
  ErrorRecord& errors() { return errors_; }
  const ErrorRecord& errors() const { return errors_; }

 private:
  void plan(const ingot_entry& entry);
  // Everything that can refuse a call happens here, before `run` writes anything.
  void accept(const ingot_entry& entry, std::span<const ingot_value> values);
  void reserve(const ingot_entry& entry);
  void run(const ingot_entry& entry);
  ingot_context* handle();

  const ingot_runtime* const table_;  // first, where modules look for it
  ErrorRecord errors_;
  std::unique_ptr<Device> host_, device_;  // they outlive the buffers below
  ThreadPool threads_;
  Buffer device_workspace_, host_workspace_, staging_, counters_;
  std::map<std::pair<int64_t, int64_t>, std::unique_ptr<Buffer>> constants_;  // by fingerprint and index

  std::map<int64_t, size_t> lent_;  // the sizes of what `allocate` handed out

  // Of the current call.
  Frame frame_;
  std::vector<int64_t> plan_;
  const ingot_module* module_ = nullptr;
  Profiler* profiler_ = nullptr;
  bool is_rehearsing_ = false;
};

}  // namespace ingot::runtime

struct ingot_context : ingot::runtime::Context {
  using Context::Context;
};
