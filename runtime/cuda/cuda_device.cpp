#include "runtime/cuda/cuda_device.h"

#include <utility>

#include "runtime/allocator.h"
#include "runtime/cache.h"
#include "runtime/cuda/conditionals.h"
#include "runtime/cuda/graphs.h"
#include "runtime/cuda/kernels.h"
#include "runtime/cuda/libraries.h"
#include "runtime/cuda/pins.h"
#include "runtime/cuda/solvers.h"

namespace ingot::runtime {
namespace {

constexpr size_t max_segment_size = 1024, max_region_size = 64 * max_segment_size;
constexpr std::chrono::milliseconds patience_for_graphs(20);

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
  using Event = std::unique_ptr<CUevent_st, decltype(Driver::cuEventDestroy)>;

  void add_event() {
    CUevent event = nullptr;
    check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
    events_.push_back(Event(event, driver().cuEventDestroy));  // owned before the vector can fail to grow
  }

  CUstream stream_;
  std::vector<Event> events_;
  size_t used_ = 0;
};

// The caller's allocator, as the memory that came from it sees it.
struct Lender {
  ingot_allocator allocator;
  const Stream* stream;  // null once the context is gone, as the allocator's state may then be
};

class CudaDevice final : public Device {
 public:
  CudaDevice(int index, CUstream stream, const ingot_allocator& allocator)
      : driver_(driver()),
        context_(std::make_shared<PrimaryContext>(index)),
        stream_(*context_, stream),
        libraries_(std::in_place, *this, *context_, stream_),
        conditionals_(std::in_place, *this, *context_, stream_),
        graphs_(*context_, stream_) {
    if (allocator.allocate) lender_ = std::make_shared<Lender>(allocator, &stream_);
  }

  // The stream may be gone by now, so it is asked nothing.
  ~CudaDevice() override {
    graphs_.clear();
    libraries_.reset();
    conditionals_.reset();
    ErrorRecord().guard([&] {
      const Scope scope(*this);
      if (lender_) pins_.await(patience_for_graphs);
      pins_.collect(unused_);
      if (pins_.empty()) release_orphans();  // else a capture may be going on
    });
    unused_.clear();
    if (lender_) lender_->stream = nullptr;
  }

  int64_t multiprocessors(int64_t shared_bytes) const override {
    return shared_bytes <= most_shared_bytes_ ? multiprocessors_ : 0;
  }
  DLDevice id() const override { return {kDLCUDA, context_->index()}; }

  void set_stream(void* stream) override {
    if (stream == stream_.handle()) return;
    const Scope scope(*this);
    stream_.change_to(static_cast<CUstream>(stream));
  }

  bool is_capturing() override { return stream_.is_capturing(); }

  void synchronize() override {
    if (stream_.is_capturing())
      throw Failure(INGOT_INVALID_ARGUMENT, "cannot wait for the GPU while the context's stream is being captured");
    flush();
    wait_for(stream_.handle());
  }

  void drain() noexcept override {
    ErrorRecord().guard([&] {
      const Scope scope(*this);
      stream_.wait_for_earlier_visits();
    });
  }

  void release_caches() override {
    graphs_.clear();
    kernels_.clear([&](auto& kernels) { retire(std::move(kernels)); });
    libraries_->release();
    conditionals_->release();
    if (stream_.is_capturing()) return;
    wait_for(stream_.handle());
    release_unused();
    release_orphans();
  }

  Resource allocate(size_t bytes) override {
    if (lender_)
      return context_->own(allocate_from(lender_->allocator, bytes, stream_.queue()),
                           [lender = lender_, bytes](void* memory) {
                             if (lender->stream)
                               lender->allocator.free(lender->allocator.state, memory, bytes, lender->stream->handle());
                           });
    CUdeviceptr address = 0;
    check(driver_.cuMemAlloc(&address, bytes), "allocate ", bytes, " bytes on GPU ", context_->index());
    return context_->own(to_pointer(static_cast<int64_t>(address)),
                         [](void* memory) { driver().cuMemFree(to_address(memory)); });
  }

  void free(Resource&& memory) override { lender_ ? memory.reset() : release_when_idle(std::move(memory)); }

  // Under capture, an allocator may hand out memory that exists only while the graph runs, or that the graph reuses.
  void check_can_grow() override {
    if (lender_) stream_.require_no_capture("memory from the context's allocator");
  }

  void hold(const Resource& resource) override {
    if (stream_.is_capturing()) pins_.add(stream_.capture(), resource);
  }

  void retire(Resource&& resource) override {
    graphs_.clear();
    release_when_idle(std::move(resource));
  }

  void upload(int64_t address, const void* host, size_t bytes) override {
    yield_to_host();
    check(driver_.cuMemcpyHtoDAsync(address, host, bytes, stream_.handle()), "copy ", bytes, " bytes to the GPU");
    wait_for(stream_.handle());
  }

  void download(void* host, int64_t address, size_t bytes) override {
    yield_to_host();
    check(driver_.cuMemcpyDtoHAsync(host, address, bytes, stream_.handle()), "copy ", bytes, " bytes from the GPU");
    wait_for(stream_.handle());
  }

  void initialise(int64_t address, const void* host, size_t bytes) override {
    const CUstream stream = stream_.is_capturing() ? stream_.side() : stream_.handle();
    check(host ? driver_.cuMemcpyHtoDAsync(address, host, bytes, stream)
               : driver_.cuMemsetD8Async(address, 0, bytes, stream),
          "fill ", bytes, " bytes on the GPU");
    wait_for(stream);
  }

  void copy(int64_t to, int64_t from, size_t bytes) override {
    next_segment().add_copy(to, from, bytes);
    issue_if_due();
  }

  void fill_zero(int64_t address, size_t bytes) override {
    next_segment().add_fill_zero(address, bytes);
    issue_if_due();
  }

  void launch(int64_t kernel, Grid grid, std::span<const int64_t> arguments) override {
    const Kernel loaded = module_kernels_->find(*module_, kernel, grid.shared_bytes);
    next_segment().add_launch(loaded, *module_, kernel, grid, arguments);
    issue_if_due();
  }

  void gemm(const Gemm& gemm) override { call_library(gemm); }
  void fft(const Fft& fft) override { call_library(fft); }

  void lapack(const Lapack& problem) override {
    if (issue() == Issue::Never || is_capturable(problem)) return call_library(problem);
    if (stream_.is_capturing())
      throw Failure(INGOT_INVALID_ARGUMENT,
                    "the context's stream is being captured, and a graph cannot hold cuSOLVER's ",
                    problem.routine == Routine::Gesvd  ? "SVD"
                    : problem.routine == Routine::Heev ? "eigensolver"
                                                       : "forming of Q",
                    " for ", problem.m, " x ", problem.n, " matrices, which may wait for the GPU");
    libraries_->set_up(problem);
    if (admit_host()) libraries_->issue(problem, stream_.queue());
  }

  void argsort(const Sort& sort) override { call_library(sort); }

  bool test(const Condition& condition) override {
    if (stream_.is_capturing())
      throw Failure(INGOT_INVALID_ARGUMENT,
                    "the context's stream is being captured, and a graph cannot hold a loop or branch whose condition "
                    "the host must read");
    return admit_host() && read_condition(condition, stream_.handle());
  }

  bool can_hold_regions() override { return conditionals_->set_up(); }

  void begin_region(const Condition& condition) override {
    open_regions_.push_back({condition, std::exchange(segment_, {})});
  }

  bool end_region(const Condition& condition) override {
    if (skipped_regions_ > 0) {
      if (--skipped_regions_ == 0) set_issue(issue_after_skipping_);
      return true;
    }
    if (open_regions_.empty()) return false;
    Segment body = std::exchange(segment_, std::move(open_regions_.back().before));
    open_regions_.pop_back();
    next_segment().add_region(*conditionals_, condition, std::move(body));
    issue_if_due();
    return true;
  }

  void yield_to_host() override {
    if (stream_.is_capturing())
      throw Failure(
          INGOT_INVALID_ARGUMENT,
          "the context's stream is being captured, and a graph cannot hold steps on the host or copies to and from it");
    enter_open_regions();
    flush();
    is_split_ = true;
  }

  void finish(const Key* call) override {
    if (!open_regions_.empty() || skipped_regions_ > 0)
      throw Failure(INGOT_INTERNAL_ERROR, "module ", module_->name, " left a loop or branch unfinished");
    flush(is_split_ ? nullptr : call);
  }

  bool repeat(const Key& call) override {
    if (!graphs_.knows(call)) return false;
    const PrimaryContext::Current current(*context_);
    const bool is_launched = !stream_.is_capturing() && graphs_.relaunch(call);
    stream_.end_visit();
    return is_launched;
  }

  void forget_calls() override { graphs_.clear(); }

  std::unique_ptr<Stopwatch> make_stopwatch(size_t expected_marks) override {
    return std::make_unique<EventStopwatch>(stream_.handle(), expected_marks);
  }

 private:
  // One whose steps are still being given.
  struct OpenRegion {
    Condition condition;
    Segment before;
  };

  void enter() override { relaxed_.emplace(*context_); }

  void drop_held_work() noexcept override {
    segment_.clear();
    open_regions_.clear();
    skipped_regions_ = 0;
  }

  void leave() noexcept override {
    drop_held_work();
    stream_.end_visit();
    relaxed_.reset();
  }

  void select(const ingot_module& module) override {
    if (!stream_.is_capturing()) release_unused();
    std::shared_ptr<Kernels>& kernels =
        kernels_.use(module.fingerprint, [&](auto& evicted) { retire(std::move(evicted)); });
    if (!kernels) kernels = context_->own(new Kernels(module, context_->gpu()), std::default_delete<Kernels>());
    hold(kernels);
    libraries_->hold_handles();
    module_ = &module;
    module_kernels_ = kernels.get();
    is_split_ = false;
    graphs_.begin_call();
    // Which of its kernels a call takes can depend on addresses.
    if (issue() == Issue::Never)
      for (int64_t kernel = 0; kernel < module.kernel_count; ++kernel) kernels->find(module, kernel);
  }

  // Under capture nothing is issued before the call ends, so that a call that is refused leaves no trace.
  Segment& next_segment() {
    const size_t limit = open_regions_.empty() ? max_segment_size : max_region_size;
    if (segment_.size() >= limit && !stream_.is_capturing()) yield_to_host();
    return segment_;
  }

  // The host takes the open regions over, from the outermost in. What they hold so far is then part of a first trip.
  void enter_open_regions() {
    std::vector<OpenRegion> regions = std::exchange(open_regions_, {});
    for (size_t i = 0; i < regions.size(); ++i) {
      std::swap(segment_, regions[i].before);
      flush();
      if (!read_condition(regions[i].condition, stream_.handle())) {
        skipped_regions_ = regions.size() - i;
        issue_after_skipping_ = issue();
        return set_issue(Issue::Never);
      }
      std::swap(segment_, regions[i].before);
    }
  }

  void call_library(const auto& work) {
    libraries_->set_up(work);
    next_segment().add_call(*libraries_, work);
    issue_if_due();
  }

  void issue_if_due() {
    if (issue() == Issue::AtOnce && open_regions_.empty()) flush();
    if (issue() == Issue::Never) segment_.clear();
  }

  void flush(const Key* call = nullptr) {
    if (segment_.size() == 0) return;
    const bool may_replay = (issue() == Issue::InSegments || segment_.has_regions()) && !stream_.is_capturing();
    if (!may_replay || !graphs_.launch(segment_, call)) segment_.issue(stream_.queue());
    segment_.clear();
  }

  void wait_for(CUstream stream) { check(driver_.cuStreamSynchronize(stream), "finish the GPU's work"); }

  void release_when_idle(Resource resource) {
    if (resource) unused_.push_back(std::move(resource));
    if (!stream_.is_capturing()) release_unused();
  }

  void release_unused() {
    pins_.collect(unused_);
    if (const std::vector<Resource> dropped = std::exchange(unused_, {}); !dropped.empty()) wait_for(stream_.handle());
  }

  const Driver& driver_;
  std::shared_ptr<PrimaryContext> context_;
  const int64_t multiprocessors_ = context_->gpu().multiprocessors();
  const int64_t most_shared_bytes_ = context_->gpu().shared_bytes_per_block();
  Stream stream_;
  std::shared_ptr<Lender> lender_;  // null for the driver's memory
  Pins pins_;
  std::vector<Resource> unused_;  // except by work that may still be queued
  ModuleCache<std::shared_ptr<Kernels>> kernels_;
  // These two last until the destructor, which needs them gone.
  std::optional<Libraries> libraries_;
  std::optional<Conditionals> conditionals_;
  Graphs graphs_;

  // Of the current scope and call.
  std::optional<PrimaryContext::Relaxed> relaxed_;
  const ingot_module* module_ = nullptr;
  Kernels* module_kernels_ = nullptr;
  Segment segment_;  // of the innermost open region, if there is one
  std::vector<OpenRegion> open_regions_;
  size_t skipped_regions_ = 0;  // that have yet to end
  Issue issue_after_skipping_ = Issue::AtOnce;
  bool is_split_ = false;
};

}  // namespace

std::unique_ptr<Device> make_cuda_device(int index, void* stream, const ingot_allocator& allocator) {
  return std::make_unique<CudaDevice>(index, static_cast<CUstream>(stream), allocator);
}

}  // namespace ingot::runtime
