// The threads that run generated CPU kernels, and batches of FFTs and sorts.
#pragma once

#include <ingot/module.h>

#include <memory>

namespace ingot::runtime {

// Workers start when there is first something to share, and the caller works beside them.
class ThreadPool {
 public:
  // `size` counts the caller; 0 means every core that the process may use.
  explicit ThreadPool(int64_t size);
  ~ThreadPool();

  int64_t size() const { return size_; }
  void run(ingot_task task, int64_t task_count, const int64_t* arguments);

 private:
  class Workers;

  void abandon_workers_if_forked();

  int64_t size_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace ingot::runtime
