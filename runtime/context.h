// The state behind an ingot_context, and the course of a call.
#pragma once

#include <map>

#include "runtime/arrangement.h"
#include "runtime/buffer.h"
#include "runtime/cache.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/frame.h"
#include "runtime/profile.h"
#include "runtime/watcher.h"

namespace ingot::runtime {

class Context {
 public:
  explicit Context(const ingot_context_options& options);
  ~Context();

  // For applications. These need no Device::Scope.
  void call(const ingot_entry& entry, std::span<const ingot_value> values);
  size_t workspace_size(const ingot_entry& entry, std::span<const ingot_value> parameters);
  std::span<const int64_t> result_sizes(const ingot_entry& entry, std::span<const ingot_value> parameters);

  // These do.
  void prepare(const ingot_entry& entry, std::span<const ingot_value> parameters);
  void profile(const ingot_entry& entry, std::span<const ingot_value> values, int64_t repeats,
               ingot_step_profile* steps);
  void synchronize();
  void release_caches();
  void* allocate(size_t bytes);
  void free(void* memory);

  // For the module that is running.
  void begin_step(int64_t step, int64_t bytes);
  void run_tasks(ingot_task task, int64_t task_count, const int64_t* arguments);
  int64_t constant(int64_t index, const void* bytes, int64_t size);
  int64_t counters();
  Arranger& arranger() { return arranger_; }
  Buffer& staging() { return staging_; }
  Watcher& watcher() { return watcher_; }

  Device& device() { return *device_; }
  ErrorRecord& errors() { return errors_; }
  const ErrorRecord& errors() const { return errors_; }

 private:
  using Constants = std::map<int64_t, Buffer>;  // by index

  void plan(const ingot_entry& entry);
  // Makes every check of a call, before `run` writes anything.
  void accept(const ingot_entry& entry, std::span<const ingot_value> values);
  void begin(const ingot_entry& entry, Issue issue);
  void run(const ingot_entry& entry);
  void abandon_call() noexcept;
  ingot_context* handle();

  [[maybe_unused]] const ingot_runtime* const table_;  // first, where modules look for it
  ErrorRecord errors_;
  ThreadPool threads_;
  std::unique_ptr<Device> host_, device_;  // they outlive the memory below
  Buffer device_workspace_, host_workspace_, staging_, counters_;
  Arranger arranger_;
  Watcher watcher_;
  ModuleCache<Constants> constants_;
  std::map<void*, Resource> lent_;  // by `allocate`

  // Of the current call.
  Key call_;
  Frame frame_;
  std::vector<int64_t> plan_;
  const ingot_module* module_ = nullptr;
  Profiler* profiler_ = nullptr;
};

}  // namespace ingot::runtime

struct ingot_context : ingot::runtime::Context {
  using Context::Context;
};
