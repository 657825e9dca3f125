#include "runtime/cpu/cpu_device.h"

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <vector>

#include "runtime/allocator.h"
#include "runtime/buffer.h"
#include "runtime/cache.h"
#include "runtime/cpu/argsort.h"
#include "runtime/cpu/fft_passes.h"
#include "runtime/cpu/openblas.h"
#include "runtime/cpu/solvers.h"
#include "runtime/host_memory.h"

namespace ingot::runtime {
namespace {

class SteadyStopwatch final : public Stopwatch {
 public:
  explicit SteadyStopwatch(size_t expected_marks) { marks_.reserve(expected_marks); }

  void mark() override { marks_.push_back(std::chrono::steady_clock::now()); }
  double seconds_between(size_t first, size_t second) override {
    return std::chrono::duration<double>(marks_[second] - marks_[first]).count();
  }

 private:
  std::vector<std::chrono::steady_clock::time_point> marks_;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(ThreadPool& threads, const ingot_allocator& allocator) : threads_(threads), allocator_(allocator) {}

  DLDevice id() const override { return {kDLCPU, 0}; }

  void release_caches() override {
    plans_.clear();
    scratch_.release();
  }

  Resource allocate(size_t bytes) override {
    if (allocator_.allocate)
      return {allocate_from(allocator_, bytes, nullptr), [allocator = allocator_, bytes](void* memory) {
                allocator.free(allocator.state, memory, bytes, nullptr);
              }};
    void* memory = allocate_on_host(bytes);
    if (!memory) throw Failure(INGOT_OUT_OF_MEMORY, "could not allocate ", bytes, " bytes on the host");
    return {memory, std::free};
  }

  void upload(int64_t address, const void* host, size_t bytes) override { copy(address, to_address(host), bytes); }
  void download(void* host, int64_t address, size_t bytes) override { copy(to_address(host), address, bytes); }
  void initialise(int64_t address, const void* host, size_t bytes) override {
    host ? std::memcpy(to_pointer(address), host, bytes) : std::memset(to_pointer(address), 0, bytes);
  }

  void copy(int64_t to, int64_t from, size_t bytes) override { std::memcpy(to_pointer(to), to_pointer(from), bytes); }
  void fill_zero(int64_t address, size_t bytes) override {
    if (issue() != Issue::Never) initialise(address, nullptr, bytes);
  }
  void launch(int64_t, Grid, std::span<const int64_t>) override {
    throw Failure(INGOT_INTERNAL_ERROR, "a CPU module tried to launch a GPU kernel");
  }
  void gemm(const Gemm& gemm) override { issue() == Issue::Never ? load_openblas() : openblas_gemm(gemm); }

  void fft(const Fft& fft) override {
    std::optional<FftPasses>& passes = plans_.use(fft.shape);
    if (!passes) passes.emplace(fft.shape);
    if (issue() != Issue::Never) passes->run(fft.input, fft.output, threads_);
  }

  void lapack(const Lapack& problem) override {
    const HostSolver solver(problem);
    const int64_t scratch = scratch_.reserve(solver.scratch_bytes());
    if (issue() != Issue::Never) solver.run(scratch);
  }

  void argsort(const Sort& sort) override {
    if (issue() != Issue::Never) argsort_on_host(sort, threads_);
  }

  bool test(const Condition& condition) override { return *static_cast<const char*>(to_pointer(condition.flag)) != 0; }

  std::unique_ptr<Stopwatch> make_stopwatch(size_t expected_marks) override {
    return std::make_unique<SteadyStopwatch>(expected_marks);
  }

 private:
  ThreadPool& threads_;
  ingot_allocator allocator_;
  Cache<FftShape, std::optional<FftPasses>, max_cached_shapes> plans_;
  Buffer scratch_{*this};
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(ThreadPool& threads, const ingot_allocator& allocator) {
  return std::make_unique<CpuDevice>(threads, allocator);
}

}  // namespace ingot::runtime
