// Each allocation, and each call of the driver or a library, fails in turn in a context's life.
#include <catch2/generators/catch_generators.hpp>
#include <optional>
#include <utility>

#include "tests/runtime/application.h"
#include "tests/runtime/heap.h"
#include "tests/runtime/workloads.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace ingot::testing {
namespace {

// What fails. A heap that runs dry stays so until the runtime's function returns.
enum class Source { Heap, DryHeap, Allocator, Cuda };

struct Fault {
  Source source;
  int64_t countdown;  // of the requests that succeed before it; negative once it has come
};

// Lets the fault come while it exists, which is only while the runtime has control.
class Exposure {
 public:
  explicit Exposure(Fault& fault) {
    awaited = &fault;
    is_dry = false;
    resume();
  }
  Exposure(const Exposure&) = delete;
  ~Exposure() { pause(); }

  static void resume() {
    may_allocate = [] {
      if (is_due(Source::DryHeap)) is_dry = true;
      return !is_dry && !is_due(Source::Heap);
    };
    if (awaited->source == Source::Cuda) emulator().refuse_after(awaited->countdown);
  }

  static void pause() {
    may_allocate = nullptr;
    if (awaited->source == Source::Cuda) awaited->countdown = emulator().refuse_after(-1);
  }

  static bool is_due(Source source) { return awaited->source == source && awaited->countdown-- == 0; }

 private:
  static inline Fault* awaited = nullptr;
  static inline bool is_dry = false;
};

ingot_allocator exposed(ingot_allocator& inner) {
  return {[](void* state, size_t bytes, void* stream) {
            const auto& given = *static_cast<ingot_allocator*>(state);
            Exposure::pause();
            void* memory = Exposure::is_due(Source::Allocator) ? nullptr : given.allocate(given.state, bytes, stream);
            Exposure::resume();
            return memory;
          },
          [](void* state, void* memory, size_t bytes, void* stream) {
            const auto& given = *static_cast<ingot_allocator*>(state);
            Exposure::pause();
            given.free(given.state, memory, bytes, stream);
            Exposure::resume();
          },
          &inner};
}

// What the data holds after a call, and what the synchronisation reported.
using Result = std::pair<Words, ingot_status>;

// An application that tries again when something fails.
class Application {
 public:
  Application(Workload::Kind kind, DLDeviceType device, bool lends_memory)
      : workload_(kind, device), device_(device), lends_memory_(lends_memory), allocator_(device) {
    if (device == kDLCUDA) gpu_.emplace();
    live({});
  }

  // Returns whether the fault came.
  bool survives(Fault fault) {
    // What a process sets up only once is no leak, and is not set up again.
    const auto before = holdings();
    live(fault);
    const bool has_come = awaited.countdown < 0;
    if (const auto after = holdings(); after != before && may_release()) {
      live(fault);
      INFO((fault.source == Source::Cuda ? emulator().last_refused() : ""));
      REQUIRE(holdings() == after);
    }
    return has_come;
  }

 private:
  struct Gpu {
    const CurrentGpu current;
    const Stream first, second;
  };

  std::array<int64_t, 3> holdings() const {
    return {recorded_blocks(), static_cast<int64_t>(allocator_.bytes_in_use()),
            gpu_ && is_emulated() ? emulator().objects() : 0};
  }

  // Nothing can be given back to a driver that does not let the thread in.
  bool may_release() const {
    if (awaited.source != Source::Cuda) return true;
    const std::string_view function = emulator().last_refused();
    return function != "cuCtxGetCurrent" && function != "cuThreadExchangeStreamCaptureMode";
  }

  // It ends with the first call after the fault. Without one, it notes the results that are right.
  void live(std::optional<Fault> fault) {
    awaited = fault.value_or(Fault{Source::Heap, INT64_MAX});
    is_noting_ = !fault;
    stream_ = gpu_ ? static_cast<CUstream>(gpu_->first) : nullptr;
    ingot_allocator inner = allocator_;
    const ingot_context_options options{
        sizeof options, {device_, 0}, stream_, 2, lends_memory_ ? exposed(inner) : ingot_allocator{}};
    context_ = nullptr;
    insist([&] { return succeeds(ingot_context_create, &options, &context_); });
    insist([&] { return succeeds(ingot_allocate, context_, bytes_, &data_); });

    // Launched directly, captured, replayed and updated.
    for (const int64_t x : {1, 1, 1, 2})
      if (awaited.countdown >= 0) work(x, &Application::call);
    if (awaited.countdown >= 0) start_afresh();
    work(1, &Application::call);

    const Exposure exposure(awaited);
    ingot_free(context_, data_);
    ingot_context_destroy(context_);
  }

  void start_afresh() {
    ingot_step_profile step;
    insist([&] {
      return upload() && (report(exposing(ingot_profile_call, context_, entry(), values(1), 2, 1, &step)).has_value());
    });
    if (gpu_) stream_ = gpu_->second;
    insist([&] { return succeeds(ingot_context_set_stream, context_, stream_); });
    insist([&] { return succeeds(ingot_context_release_caches, context_); });
    insist([&] { return succeeds(ingot_prepare, context_, entry(), values(1), 2); });
    if (workload_.is_capturable) work(1, &Application::call_in_graph);
  }

  void work(int64_t x, bool (Application::*how)(int64_t)) {
    Words contents(bytes_ / 8);
    std::optional<ingot_status> reported;
    insist([&] {
      return upload() && (this->*how)(x) && succeeds(ingot_download, context_, contents.data(), data_, bytes_) &&
             (reported = report(exposing(ingot_context_sync, context_)));
    });
    if (is_noting_) results_.try_emplace(x, contents, *reported);
    REQUIRE((results_.at(x) == Result(contents, *reported)));
  }

  bool upload() { return succeeds(ingot_upload, context_, data_, Workload::first_contents().data(), bytes_); }
  bool call(int64_t x) { return succeeds(ingot_call, context_, entry(), values(x), 2); }

  bool call_in_graph(int64_t x) {
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    REQUIRE(driver().cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
    const bool is_captured = call(x);
    const CUresult ending = driver().cuStreamEndCapture(stream_, &graph);
    if (is_captured) {
      REQUIRE(ending == CUDA_SUCCESS);
      REQUIRE(driver().cuGraphInstantiateWithFlags(&executable, graph, 0) == CUDA_SUCCESS);
      REQUIRE(driver().cuGraphLaunch(executable, stream_) == CUDA_SUCCESS);
      REQUIRE(driver().cuStreamSynchronize(stream_) == CUDA_SUCCESS);
      driver().cuGraphExecDestroy(executable);
    }
    if (graph) driver().cuGraphDestroy(graph);
    return is_captured;
  }

  // Only the fault can make an attempt fail, and so only once.
  void insist(const std::function<bool()>& attempt) {
    const bool is_pending = awaited.countdown >= 0;
    if (attempt()) return;
    INFO(ingot_context_error(context_)->message);
    REQUIRE((is_pending && awaited.countdown < 0));
    const bool has_recovered = attempt();
    INFO(ingot_context_error(context_)->message);
    REQUIRE(has_recovered);
  }

  ingot_status exposing(auto function, auto... arguments) {
    const Exposure exposure(awaited);
    return function(arguments...);
  }

  bool succeeds(auto function, auto... arguments) { return report(exposing(function, arguments...)) == INGOT_OK; }

  // Nothing, if the status is the fault's.
  std::optional<ingot_status> report(ingot_status status) const {
    if (status == INGOT_OK || status == INGOT_ASSERTION_FAILED) return status;
    const ingot_error& error = *ingot_context_error(context_);
    INFO(error.message);
    CHECK((status == INGOT_OUT_OF_MEMORY && error.status == status && *error.message));
    return std::nullopt;
  }

  const ingot_entry* entry() { return workload_.module.entry(); }
  const ingot_value* values(int64_t x) {
    values_ = {integer(address(data_)), integer(x)};
    return values_.data();
  }

  Workload workload_;
  DLDeviceType device_;
  bool lends_memory_;
  std::optional<Gpu> gpu_;
  Allocator allocator_;
  const size_t bytes_ = Workload::first_contents().size() * 8;
  std::map<int64_t, Result> results_;  // by x

  // Of the current life.
  Fault awaited{};
  bool is_noting_ = false;
  CUstream stream_ = nullptr;
  ingot_context* context_ = nullptr;
  void* data_ = nullptr;
  std::array<ingot_value, 2> values_{};
};

void fail_in_turn(Source source, DLDeviceType device) {
  const Workload::Kind kind = GENERATE(Workload::Kernels, Workload::Regions, Workload::HostSteps, Workload::Blas,
                                       Workload::Solvers, Workload::Fft, Workload::Sort);
  const bool lends_memory = source == Source::Allocator || source == Source::DryHeap;
  Application application(kind, device, lends_memory);
  int64_t failing = 0;
  for (;; ++failing) {
    CAPTURE(kind, device, source, failing);
    if (!application.survives({source, failing})) break;
  }
  CHECK(failing > 1);
}

TEST_CASE("a context survives the failure of any allocation", "[faults]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  if (device == kDLCUDA && !is_emulated()) SKIP("a real GPU takes too long to start so often");
  fail_in_turn(GENERATE(Source::Heap, Source::DryHeap, Source::Allocator), device);
}

TEST_CASE("a context survives the failure of any call of the driver or a library", "[faults][cuda]") {
  if (!is_emulated()) SKIP("this is a real GPU");
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler leaks_are_expected;  // see may_release
#endif
  fail_in_turn(Source::Cuda, kDLCUDA);
}

}  // namespace
}  // namespace ingot::testing
