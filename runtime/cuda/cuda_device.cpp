#include "runtime/cuda/cuda_device.h"

#include <climits>
#include <map>
#include <optional>
#include <tuple>

#include "runtime/allocator.h"
#include "runtime/cuda/cublas.h"
#include "runtime/cuda/kernels.h"

namespace ingot::runtime {
namespace {

class EventStopwatch final : public Stopwatch {
 public:
  // Events are made ahead, to keep the host in front of the GPU while it measures.
  EventStopwatch(CUstream stream, size_t expected_marks) : stream_(stream) {
    while (events_.size() < expected_marks) add_event();
  }

  void mark() override {
    if (used_ == events_.size()) add_event();
    check(driver().cuEventRecord(events_[used_++].get(), stream_), "record an event");
  }

  double seconds_between(size_t first, size_t second) override {
    float milliseconds = 0;
    check(driver().cuEventElapsedTime(&milliseconds, events_[first].get(), events_[second].get()), "time a step");
    return milliseconds * 1e-3;
  }

 private:
  void add_event() {
    CUevent event = nullptr;
    check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
    events_.emplace_back(event, driver().cuEventDestroy);
  }

  CUstream stream_;
  std::vector<std::unique_ptr<CUevent_st, decltype(Driver::cuEventDestroy)>> events_;
  size_t used_ = 0;
};

class CudaDevice final : public Device {
 public:
  CudaDevice(int index, CUstream stream, const ingot_allocator& allocator)
      : driver_(driver()),
        index_(index),
        gpu_(index),
        architecture_(gpu_.architecture()),
        stream_(stream),
        allocator_(allocator) {
    check(driver_.cuDevicePrimaryCtxRetain(&context_, gpu_.handle()), "start GPU ", index);
  }

  ~CudaDevice() override {
    ErrorRecord().guard([&] {
      {
        Scope scope(*this);
        driver_.cuStreamSynchronize(stream_);
        loaded_.reset();
      }
      driver_.cuDevicePrimaryCtxRelease(gpu_.handle());
    });
    // Still there only in a forked child or after the driver has shut down, when libraries must not be called.
    std::ignore = loaded_.release();
  }

  DLDevice id() const override { return {kDLCUDA, index_}; }
  void synchronize() override { check(driver_.cuStreamSynchronize(stream_), "finish the GPU's work"); }

  void set_stream(void* stream) override {
    if (stream == stream_) return;
    Scope scope(*this);
    synchronize();
    loaded_->cublas.reset();
    stream_ = static_cast<CUstream>(stream);
  }

  void release_caches() override { loaded_ = std::make_unique<Loaded>(); }

  int64_t allocate(size_t bytes) override {
    if (allocator_.allocate) return allocate_from(allocator_, bytes, stream_);
    CUdeviceptr address = 0;
    check(driver_.cuMemAlloc(&address, bytes), "allocate ", bytes, " bytes on GPU ", index_);
    return static_cast<int64_t>(address);
  }

  void free(int64_t address, size_t bytes) override {
    if (allocator_.free) return allocator_.free(allocator_.state, to_pointer(address), bytes, stream_);
    synchronize();
    check(driver_.cuMemFree(address), "free GPU memory");
  }

  void upload(int64_t address, const void* host, size_t bytes) override {
    check(driver_.cuMemcpyHtoDAsync(address, host, bytes, stream_), "copy ", bytes, " bytes to the GPU");
    synchronize();
  }

  void download(void* host, int64_t address, size_t bytes) override {
    check(driver_.cuMemcpyDtoHAsync(host, address, bytes, stream_), "copy ", bytes, " bytes from the GPU");
    synchronize();
  }

  void copy(int64_t to, int64_t from, size_t bytes) override {
    check(driver_.cuMemcpyDtoDAsync(to, from, bytes, stream_), "copy ", bytes, " bytes within the GPU");
  }

  void fill_zero(int64_t address, size_t bytes) override {
    check(driver_.cuMemsetD8Async(address, 0, bytes, stream_), "clear ", bytes, " bytes on the GPU");
  }

  void select(const ingot_module& module) override {
    kernels_ = &loaded_->kernels.try_emplace(module.fingerprint, module, architecture_).first->second;
    module_ = &module;
  }

  void launch(int64_t kernel, int64_t blocks, int64_t threads, std::span<const int64_t> arguments) override {
    const CUfunction function = kernels_->find(*module_, kernel);
    const char* name = module_->kernel_names[kernel];
    if (blocks < 0 || blocks > INT_MAX)
      throw Failure(INGOT_INVALID_ARGUMENT, "kernel ", name, " would need ", blocks, " blocks, which no grid holds");
    argument_pointers_.clear();
    for (const int64_t& word : arguments) argument_pointers_.push_back(const_cast<int64_t*>(&word));
    check(driver_.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream_, argument_pointers_.data(), nullptr),
          "launch kernel ", name);
  }

  void prepare_kernel(int64_t kernel) override { kernels_->find(*module_, kernel); }

  void prepare_gemm() override {
    if (!loaded_->cublas) loaded_->cublas.emplace(*this, stream_, architecture_);
  }

  void gemm(const Gemm& gemm) override {
    prepare_gemm();
    loaded_->cublas->gemm(gemm);
  }

  std::unique_ptr<Stopwatch> make_stopwatch(size_t expected_marks) override {
    return std::make_unique<EventStopwatch>(stream_, expected_marks);
  }

 private:
  struct Loaded {
    std::map<int64_t, Kernels> kernels;  // by fingerprint
    std::optional<Cublas> cublas;
  };

  // Asking for the driver afresh is what notices a fork.
  void enter() override { check(driver().cuCtxPushCurrent(context_), "use GPU ", index_); }

  void leave() noexcept override {
    CUcontext popped = nullptr;
    driver_.cuCtxPopCurrent(&popped);
  }

  const Driver& driver_;
  int index_;
  Gpu gpu_;
  int64_t architecture_;
  CUstream stream_;
  ingot_allocator allocator_;
  CUcontext context_ = nullptr;
  std::unique_ptr<Loaded> loaded_ = std::make_unique<Loaded>();

  const ingot_module* module_ = nullptr;
  Kernels* kernels_ = nullptr;
  std::vector<void*> argument_pointers_;
};

}  // namespace

std::unique_ptr<Device> make_cuda_device(int index, void* stream, const ingot_allocator& allocator) {
  return std::make_unique<CudaDevice>(index, static_cast<CUstream>(stream), allocator);
}

}  // namespace ingot::runtime
