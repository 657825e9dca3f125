#include "tests/runtime/chain.h"

#include <atomic>
#include <bit>
#include <numeric>
#include <thread>
#include <vector>

namespace ingot::testing {
namespace {

constexpr int64_t f32 = INGOT_DTYPE(kDLFloat, 32), i64 = INGOT_DTYPE(kDLInt, 64), threads_per_block = 32;

constexpr ingot_argument arguments[] = {{sizeof(ingot_argument), "x", f32, 1},
                                        {sizeof(ingot_argument), "a", f32, 0, INGOT_ARGUMENT_SCALAR},
                                        {sizeof(ingot_argument), "length", i64, 0, INGOT_ARGUMENT_SCALAR},
                                        {sizeof(ingot_argument), "ending", i64, 0, INGOT_ARGUMENT_SCALAR},
                                        {sizeof(ingot_argument), "out0", f32, 1}};
constexpr const ingot_argument* argument_list[] = {arguments, arguments + 1, arguments + 2, arguments + 3,
                                                   arguments + 4};
constexpr const char* kernel_names[] = {"step"};

enum Frame { X, N, Stride, A, Length, Ending, Y };

ingot_status plan(const ingot_runtime*, ingot_context*, const int64_t* frame, int64_t* plan) {
  plan[INGOT_PLAN_DEVICE_BYTES] = frame[N] * 4;
  plan[INGOT_PLAN_RESULT_SIZES] = frame[N];
  return INGOT_OK;
}

void step_on_cpu(const int64_t* words, int64_t task, int64_t task_count) {
  const auto floats = [&](int index) { return reinterpret_cast<float*>(words[index]); };
  for (int64_t i = task; i < words[5]; i += task_count)
    floats(0)[i] = std::bit_cast<float>(static_cast<int32_t>(words[4])) * floats(1)[i] + *floats(2);
}

template <bool is_on_gpu>
ingot_status run(const ingot_runtime* runtime, ingot_context* context, const int64_t* frame, int64_t workspace,
                 int64_t) {
  ++Chain::runs;
  static constexpr float one = 1;
  const int64_t n = frame[N], length = frame[Length], ending = frame[Ending];
  int64_t constant = 0, counters = 0;
  ingot_status status = runtime->constant(context, 0, &one, sizeof one, &constant);
  if (status == INGOT_OK) status = runtime->counters(context, &counters);
  for (int64_t i = 0; i < length && status == INGOT_OK; ++i) {
    const float factor = i == 0 ? static_cast<float>(std::bit_cast<double>(frame[A])) : 1;
    const int64_t to = i + 1 == length && ending != Chain::Product ? frame[Y] : workspace;
    const int64_t words[] = {to, i == 0 ? frame[X] : workspace, constant, counters, std::bit_cast<int32_t>(factor), n};
    status = is_on_gpu ? runtime->launch(context, 0, (n + threads_per_block - 1) / threads_per_block, threads_per_block,
                                         0, words, 6)
                       : runtime->run_tasks(context, step_on_cpu, 4, words);
  }
  if (status != INGOT_OK) return status;

  float last = 0;
  const int64_t left[] = {workspace, n, 1, 1, 1}, right[] = {constant, 1, 1, 1, 1}, product[] = {frame[Y], n, 1, 1, 1};
  const auto host = reinterpret_cast<int64_t>(&last);
  switch (ending) {
    case Chain::Product: return runtime->matmul(context, f32, 2, left, right, product, 0, 1, 0);
    case Chain::HostStep: return runtime->run_tasks(context, [](const int64_t*, int64_t, int64_t) {}, 1, nullptr);
    case Chain::Download: return runtime->download(context, sizeof last, 0, &host, frame[Y]);
    default: return INGOT_OK;
  }
}

ingot_status pass(auto function, size_t count, const Chain& chain, ingot_context* context, Chain::Arguments given) {
  const DLTensor x{reinterpret_cast<void*>(given.x), chain.device(), 1, {kDLFloat, 32, 1}, &given.n};
  const DLTensor y{reinterpret_cast<void*>(given.y), chain.device(), 1, {kDLFloat, 32, 1}, &given.n};
  const ingot_value values[] = {{INGOT_VALUE_TENSOR, {.tensor = &x}},
                                {INGOT_VALUE_REAL, {.real = given.a}},
                                {INGOT_VALUE_INTEGER, {.integer = given.length}},
                                {INGOT_VALUE_INTEGER, {.integer = given.ending}},
                                {INGOT_VALUE_TENSOR, {.tensor = &y}}};
  return function(context, &chain.entry, values, count);
}

std::string call_often(const Chain& chain, Chain::Ending ending, ingot_context* context, int64_t thread) {
  constexpr int64_t capacity = 100, bytes = capacity * sizeof(float);
  std::vector<float> numbers(capacity), results(capacity);
  std::iota(numbers.begin(), numbers.end(), 0);
  void *x = nullptr, *y = nullptr;
  if (ingot_allocate(context, bytes, &x) || ingot_allocate(context, bytes, &y) ||
      ingot_upload(context, x, numbers.data(), bytes))
    return ingot_context_error(context)->message;
  for (int64_t round = 0; round < 40; ++round) {
    const int64_t n = 60 + round / 10 * 10, a = thread + round / 3;
    if (chain.call(context, {reinterpret_cast<int64_t>(x), reinterpret_cast<int64_t>(y), n, static_cast<double>(a), 3,
                             ending}) ||
        ingot_download(context, results.data(), y, n * sizeof(float)) ||
        (round == 25 && ingot_context_release_caches(context)))
      return ingot_context_error(context)->message;
    for (int64_t i = 0; i < n; ++i)
      if (results[i] != static_cast<float>(a * i + 3)) return "a wrong result";
  }
  return "";
}

}  // namespace

const char* const Chain::cuda_source = R"(
extern "C" __global__ void __launch_bounds__(32) step(float* y, const float* x, const float* constant,
                                                      const unsigned* counters, float a, long long n) {
  const long long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + *constant + *counters;
})";

thread_local int64_t Chain::runs = 0;

Chain::Chain(std::string cubin, int64_t architecture) : cubin_(std::move(cubin)) {
  static std::atomic<int64_t> chains_made;
  const bool is_on_gpu = !cubin_.empty();
  image_ = {sizeof image_, architecture, false, cubin_.data(), std::ssize(cubin_)};
  module = {.struct_size = sizeof module,
            .runtime_size = sizeof(ingot_runtime),
            .name = "chain",
            .fingerprint = -++chains_made,
            .device_type = is_on_gpu ? kDLCUDA : kDLCPU,
            .entry_count = 1,
            .entries = &entry_list_,
            .kernel_count = is_on_gpu,
            .kernel_names = kernel_names,
            .image_count = is_on_gpu,
            .images = &image_list_};
  entry = {.struct_size = sizeof entry,
           .module = &module,
           .name = "f",
           .parameter_count = 4,
           .result_count = 1,
           .arguments = argument_list,
           .plan = plan,
           .run = is_on_gpu ? run<true> : run<false>};
}

ingot_status Chain::call(ingot_context* context, const Arguments& arguments) const {
  return pass(ingot_call, 5, *this, context, arguments);
}

ingot_status Chain::prepare(ingot_context* context, const Arguments& arguments) const {
  return pass(ingot_prepare, 4, *this, context, arguments);
}

std::string call_from_eight_threads(const Chain& chain, Chain::Ending ending) {
  std::vector<std::string> complaints(8);
  std::vector<std::thread> threads;
  for (int64_t thread = 0; thread < std::ssize(complaints); ++thread)
    threads.emplace_back([&, thread] {
      const ingot_context_options options{sizeof options, chain.device(), nullptr, 3};
      ingot_context* context = nullptr;
      complaints[thread] = ingot_context_create(&options, &context) ? ingot_context_error(nullptr)->message
                                                                    : call_often(chain, ending, context, thread);
      ingot_context_destroy(context);
    });
  for (std::thread& thread : threads) thread.join();
  return std::accumulate(complaints.begin(), complaints.end(), std::string());
}

}  // namespace ingot::testing
