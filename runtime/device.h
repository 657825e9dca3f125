// What differs between the CPU and a GPU.
#pragma once

#include <memory>
#include <span>

#include "runtime/gemm.h"

namespace ingot::runtime {

// Marks moments in a device's queue of work. They are numbered from 0.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;
  virtual void mark() = 0;
  // The device must have finished its work.
  virtual double seconds_between(size_t first, size_t second) = 0;
};

// Work is queued in order. Everything but `id` needs a Scope.
class Device {
 public:
  // Makes the device this thread's current one for a while.
  class Scope {
   public:
    explicit Scope(Device& device) : device_(device) { device_.enter(); }
    Scope(const Scope&) = delete;
    ~Scope() { device_.leave(); }

   private:
    Device& device_;
  };

  virtual ~Device() = default;

  virtual DLDevice id() const = 0;
  virtual void synchronize() = 0;
  virtual void set_stream(void*) {}
  virtual void release_caches() {}

  virtual int64_t allocate(size_t bytes) = 0;
  // Waits for work that may still use the memory.
  virtual void free(int64_t address, size_t bytes) = 0;
  // These two return once the copy is done.
  virtual void upload(int64_t address, const void* host, size_t bytes) = 0;
  virtual void download(void* host, int64_t address, size_t bytes) = 0;
  virtual void copy(int64_t to, int64_t from, size_t bytes) = 0;
  virtual void fill_zero(int64_t address, size_t bytes) = 0;

  // Readies a module for `launch`, which then refers to its kernels.
  virtual void select(const ingot_module& module) = 0;
  // Load what `launch` and `gemm` would on their first use.
  virtual void prepare_kernel(int64_t) {}
  virtual void prepare_gemm() = 0;
  virtual void launch(int64_t kernel, int64_t blocks, int64_t threads, std::span<const int64_t> arguments) = 0;
  virtual void gemm(const Gemm& gemm) = 0;

  virtual std::unique_ptr<Stopwatch> make_stopwatch(size_t expected_marks) = 0;

 private:
  virtual void enter() {}
  virtual void leave() noexcept {}
};

}  // namespace ingot::runtime
