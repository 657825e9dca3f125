#include "runtime/cpu/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <tuple>
#include <vector>

#include "runtime/failure.h"
#include "runtime/fork.h"

namespace ingot::runtime {
namespace {

int64_t usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1u, std::thread::hardware_concurrency());
}

// Waking a thread takes as long as a small kernel, so it stays up for a while in case the wait is short. It does not
// yield meanwhile, or OpenBLAS's polling threads would take its core.
void wait(std::unique_lock<std::mutex>& lock, std::condition_variable& signal, const auto& is_over) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point bedtime = Clock::now() + std::chrono::microseconds(100);
  const auto stays_up = [&] { return !is_over() && Clock::now() < bedtime; };
  while (stays_up()) {
    lock.unlock();
    while (stays_up()) continue;
    lock.lock();
  }
  signal.wait(lock, is_over);
}

struct Job {
  ingot_task task;
  int64_t task_count;
  const int64_t* arguments;
  std::atomic<int64_t> next = 0;

  void work() {
    for (int64_t i; (i = next.fetch_add(1, std::memory_order_relaxed)) < task_count;) task(arguments, i, task_count);
  }
};

}  // namespace

class ThreadPool::Workers : public ForkDetector {
 public:
  ~Workers() {
    {
      std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    job_posted_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  // Where the system refuses more threads, fewer do the work.
  void grow_to(int64_t count) try {
    while (std::ssize(threads_) < count) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    return;
  }

  // Waits only for workers that joined in, so a short job does not pay for waking the rest.
  void share(Job& job) {
    std::unique_lock lock(mutex_);
    job_ = &job;
    lock.unlock();
    job_posted_.notify_all();
    job.work();
    lock.lock();
    job_ = nullptr;
    wait(lock, all_idle_, [&] { return busy_ == 0; });
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      wait(lock, job_posted_, [&] { return job_ || is_stopping_; });
      if (is_stopping_) return;
      Job& job = *job_;
      ++busy_;
      lock.unlock();
      job.work();
      lock.lock();
      job_ = nullptr;  // all its tasks are taken, and no other job is posted while we count as busy
      if (--busy_ == 0) all_idle_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_posted_, all_idle_;
  // They change under the mutex, and are also watched without it.
  std::atomic<Job*> job_ = nullptr;
  std::atomic<int64_t> busy_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::vector<std::thread> threads_;
};

ThreadPool::ThreadPool(int64_t size) : size_(size == 0 ? usable_cores() : size) {
  if (size < 0) throw Failure(INGOT_INVALID_ARGUMENT, "a context cannot have ", size, " threads");
}

ThreadPool::~ThreadPool() { abandon_workers_if_forked(); }

void ThreadPool::run(ingot_task task, int64_t task_count, const int64_t* arguments) {
  Job job{task, task_count, arguments};
  const int64_t worker_count = std::min(size_, task_count) - 1;
  if (worker_count <= 0) return job.work();
  abandon_workers_if_forked();
  if (!workers_) workers_ = std::make_unique<Workers>();
  workers_->grow_to(worker_count);
  workers_->share(job);
}

// A child has none of the threads, so it could never join them.
void ThreadPool::abandon_workers_if_forked() {
  if (workers_ && workers_->has_forked()) std::ignore = workers_.release();
}

}  // namespace ingot::runtime
