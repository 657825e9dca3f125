// What differs between the CPU and a GPU.
#pragma once

#include <memory>
#include <span>

#include "runtime/fft.h"
#include "runtime/gemm.h"
#include "runtime/key.h"
#include "runtime/lapack.h"
#include "runtime/sort.h"

namespace ingot::runtime {

// Memory, kernels or a handle. It is shared because a graph that the caller captured may outlive the context.
using Resource = std::shared_ptr<void>;

// Marks moments in a device's queue of work. They are numbered from 0.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;
  virtual void mark() = 0;
  // The device must have finished its work.
  virtual double seconds_between(size_t first, size_t second) = 0;
};

struct Grid {
  int64_t blocks, threads, shared_bytes = 0;
  bool starts_early = false;  // it may, since the kernel waits for the work before it
};

// A failure record of ingot/module.h.
struct FailureRecord {
  static constexpr uint64_t none = ~uint64_t{0};

  bool has_just_failed() const { return failure != none && earlier_failure == none; }

  uint64_t failure = none, earlier_failure = none;
};

// A region runs if the byte at `flag` is set, unless there is a `record` and that has just failed.
struct Condition {
  int64_t flag, record;
  bool is_loop;
};

// What becomes of the work that an entry asks for.
enum class Issue {
  AtOnce,
  InSegments,  // it may be held back until the host needs it, and be replayed
  Never,       // only what it needs is set up
};

// Work is queued in order. Everything but `id`, `set_stream`, `repeat` and `drain` needs a Scope.
class Device {
 public:
  // Makes the device this thread's current one for a while. Work that is still held back at the end is dropped.
  class Scope {
   public:
    explicit Scope(Device& device) : device_(device) {
      if (device_.depth_ == 0) device_.enter();
      ++device_.depth_;
    }
    Scope(const Scope&) = delete;
    ~Scope() {
      if (--device_.depth_ > 0) return;
      device_.issue_ = Issue::AtOnce;
      device_.leave();
    }

   private:
    Device& device_;
  };

  virtual ~Device() = default;

  virtual DLDevice id() const = 0;
  // Those that can give a block so much shared memory.
  virtual int64_t multiprocessors(int64_t /*shared_bytes*/) const { return 0; }
  virtual void set_stream(void*) {}
  // Whether work would join the caller's graph instead of running.
  virtual bool is_capturing() { return false; }
  virtual void synchronize() {}
  // Waits for the work queued so far, even if its stream is gone.
  virtual void drain() noexcept {}
  virtual void release_caches() {}

  virtual Resource allocate(size_t bytes) = 0;
  // Lets go of an application's memory, which queued work may still use.
  virtual void free(Resource&& memory) { memory.reset(); }

  // These three are for what calls use behind the application's back: workspaces, constants and the like.
  // Throws if this is no time to allocate it.
  virtual void check_can_grow() {}
  // The current call uses it.
  virtual void hold(const Resource&) {}
  // No later call will use it.
  virtual void retire(Resource&& resource) { resource.reset(); }

  // These return once the copy is done.
  virtual void upload(int64_t address, const void* host, size_t bytes) = 0;
  virtual void download(void* host, int64_t address, size_t bytes) = 0;
  // Fills new memory, with zeros if `host` is null. It is no part of a call's work.
  virtual void initialise(int64_t address, const void* host, size_t bytes) = 0;

  virtual void copy(int64_t to, int64_t from, size_t bytes) = 0;
  virtual void fill_zero(int64_t address, size_t bytes) = 0;
  virtual void launch(int64_t kernel, Grid grid, std::span<const int64_t> arguments) = 0;
  virtual void gemm(const Gemm& gemm) = 0;
  virtual void fft(const Fft& fft) = 0;
  virtual void lapack(const Lapack& problem) = 0;
  virtual void argsort(const Sort& sort) = 0;

  // Whether a region is to run now. It waits for the work so far.
  virtual bool test(const Condition& condition) = 0;
  // Whether the device can test and repeat by itself the work that it is given between the next two.
  virtual bool can_hold_regions() { return false; }
  virtual void begin_region(const Condition&) {}
  // False if the host had to take part after all, so that the work was only the region's first trip.
  virtual bool end_region(const Condition&) { return false; }

  // Starts a call. `launch` then refers to this module's kernels.
  void begin(const ingot_module& module, Issue issue) {
    issue_ = issue;
    select(module);
  }
  Issue issue() const { return issue_; }
  // Queues what was held back, since the host is about to take part. If that is in a region which turns out not to
  // run, the issue is Never until the region ends.
  virtual void yield_to_host() {}
  // Yields, if the host's part is to be done at all, and tells whether it is.
  bool admit_host() {
    if (issue_ != Issue::Never) yield_to_host();
    return issue_ != Issue::Never;
  }
  // Drops what was held back, and issues later work at once.
  void abandon() {
    issue_ = Issue::AtOnce;
    drop_held_work();
  }
  // Queues the rest. If the call is described, its work depends on nothing else, so `repeat` may come to know it.
  virtual void finish(const Key* /*call*/) {}
  // Queues all of an earlier call's work again, if it can.
  virtual bool repeat(const Key& /*call*/) { return false; }
  virtual void forget_calls() {}

  virtual std::unique_ptr<Stopwatch> make_stopwatch(size_t expected_marks) = 0;

 protected:
  void set_issue(Issue issue) { issue_ = issue; }

 private:
  virtual void drop_held_work() noexcept {}
  virtual void select(const ingot_module&) {}
  virtual void enter() {}
  virtual void leave() noexcept {}

  int depth_ = 0;
  Issue issue_ = Issue::AtOnce;
};

}  // namespace ingot::runtime
