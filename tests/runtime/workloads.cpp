#include "tests/runtime/workloads.h"

#include <cstring>

namespace ingot::testing {
namespace {

// Offsets in the data. A counter is a value, then whether that is below 5.
constexpr int64_t counter = 0, matrices = 256, first = 512, second = 768, third = 1024, fourth = 1280, end = 1536;
constexpr int64_t order = 3, batch = 2;

constexpr const char* source = R"(
extern "C" __global__ void kernel(long long* counter, const long long* step, long long x, long long* record,
                                  long long failure) {
  counter[0] += *step * x;
  counter[1] = counter[0] < 5;
  if (record && record[1] == -1) record[0] = failure;
})";

void kernel_on_host(const int64_t* words, int64_t, int64_t) {
  auto *state = reinterpret_cast<int64_t*>(words[0]), *record = reinterpret_cast<int64_t*>(words[3]);
  state[0] += *reinterpret_cast<const int64_t*>(words[1]) * words[2];
  state[1] = state[0] < 5;
  if (record && record[1] == -1) record[0] = words[4];
}

// Each throws the status of a service that fails.
class Steps {
 public:
  Steps(const Call& call, DLDeviceType device) : call_(call), device_(device), data_(call.frame[0]) {}

  void kernels() const {
    static constexpr ingot_check assertion{
        sizeof assertion, INGOT_ASSERTION_FAILED, "this is too long for a short string", "workload.ingot", 1, 1};
    const ingot_check* checks = &assertion;
    int64_t answer[3], counters = 0;
    ask(&ingot_runtime::watch, &checks, 1, answer);
    ask(&ingot_runtime::counters, &counters);
    count();
    count(answer[0], answer[2] << INGOT_TICKET_SHIFT);
  }

  void regions() const {
    count();
    for (int64_t trip = 0; goes_on(0, trip);)
      for (int64_t inner = 0; goes_on(INGOT_REGION_ONCE, inner);) count();
  }

  void host_steps() const {
    const int64_t every_other[] = {call_.host_workspace, order, 2};
    ask(&ingot_runtime::download, 4, 1, every_other, data_ + matrices);
    ask(&ingot_runtime::run_tasks, +[](const int64_t*, int64_t, int64_t) {}, 3, nullptr);
    ask(&ingot_runtime::upload, 4, 1, every_other, data_ + first);
  }

  void blas() const {
    const int64_t operand[] = {data_ + matrices, order, order, order, 1},
                  product[] = {data_ + first, order, order, order, 1};
    ask(&ingot_runtime::matmul, f32, 2, operand, operand, product, 0, 1, 0);
    lapack(INGOT_GETRF, batch, matrices, second);
    lapack(INGOT_GETRS, batch, first, matrices, second);
    lapack(INGOT_TRSM, 1, first, matrices);
    lapack(INGOT_GEQRF, batch, matrices, third);
  }

  void solvers() const {
    lapack(INGOT_POTRF, 1, matrices, first);
    for (const int64_t count : {int64_t{1}, batch}) {
      lapack(INGOT_GETRF, 1, fourth, first);
      lapack(INGOT_GEQRF, 1, fourth, second);
      lapack(INGOT_UNGQR, 1, fourth, second);
      lapack(INGOT_HEEV, count, fourth, second, first, INGOT_VECTORS);
      if (count == batch) lapack(INGOT_GESVD, count, fourth, third, first);
    }
  }

  void fft() const {
    const int64_t sizes[] = {batch, 8, 1}, misaligned = data_ + matrices + 4;
    ask(&ingot_runtime::fft, INGOT_FFT_REAL_FORWARD, c64, 3, sizes, misaligned, data_ + first);
  }

  void sort() const { ask(&ingot_runtime::argsort, f32, batch, 9, data_ + matrices, data_ + first, data_ + second); }

 private:
  void ask(auto service, auto... arguments) const {
    if (const ingot_status status = (call_.runtime.*service)(call_.context, arguments...)) throw status;
  }

  void count(int64_t record = 0, int64_t failure = 0) const {
    static constexpr int64_t one = 1;
    int64_t words[] = {data_ + counter, 0, call_.frame[1], record, failure};
    ask(&ingot_runtime::constant, 0, &one, sizeof one, &words[1]);
    device_ == kDLCUDA ? ask(&ingot_runtime::launch, 0, 1, 1, 16, words, 5)
                       : ask(&ingot_runtime::run_tasks, kernel_on_host, 1, words);
  }

  bool goes_on(int64_t flags, int64_t& trip) const {
    ask(&ingot_runtime::next_trip, data_ + counter + 8, flags, &trip);
    return trip != 0;
  }

  void lapack(int64_t routine, int64_t count, int64_t a, int64_t b, int64_t c = 0, int64_t flags = 0) const {
    const int64_t sizes[] = {count, order, order, order}, addresses[] = {data_ + a, data_ + b, data_ + c};
    ask(&ingot_runtime::lapack, routine, f32, flags, sizes, addresses);
  }

  const Call& call_;
  DLDeviceType device_;
  int64_t data_;
};

// By Workload::Kind.
constexpr void (Steps::* bodies[])() const = {&Steps::kernels, &Steps::regions, &Steps::host_steps, &Steps::blas,
                                              &Steps::solvers, &Steps::fft,     &Steps::sort};

}  // namespace

Workload::Workload(Kind kind, DLDeviceType device)
    : module(device, {argument("data", i64, 0, INGOT_ARGUMENT_SCALAR), argument("x", i64, 0, INGOT_ARGUMENT_SCALAR)}),
      is_capturable(device == kDLCUDA && kind != HostSteps && kind != Solvers) {
  if (device == kDLCUDA && (kind == Kernels || kind == Regions)) {
    static const std::string cubin = compile(source, gpu().architecture);
    module.set_kernel("kernel");
    module.add_image(gpu().architecture, false, cubin);
  }
  module.plan = [](const Call& call) {
    call.plan[INGOT_PLAN_DEVICE_BYTES] = call.plan[INGOT_PLAN_HOST_BYTES] = 64;
    return INGOT_OK;
  };
  module.run = [=](const Call& call) {
    try {
      (Steps(call, device).*bodies[kind])();
    } catch (ingot_status status) {
      return status;
    }
    return INGOT_OK;
  };
}

const Words& Workload::first_contents() {
  static const Words contents = [] {
    constexpr float definite[batch][order * order] = {{4, 1, 2, 1, 5, 0, 2, 0, 6}, {9, 3, 1, 3, 8, 2, 1, 2, 7}};
    Words words(end / 8);
    for (const int64_t offset : {matrices, fourth}) std::memcpy(&words[offset / 8], definite, sizeof definite);
    return words;
  }();
  return contents;
}

}  // namespace ingot::testing
