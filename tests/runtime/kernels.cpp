#include <bit>
#include <numeric>

#include "tests/runtime/support.h"

namespace ingot::testing {
namespace {

const std::string fill_source = R"(
extern "C" __global__ void __launch_bounds__(64) kernel(signed char small, float* __restrict__ y, float step, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = small + step * i;
})";

TEST_CASE("a kernel finds each argument in the low bytes of a word", "[kernels][cuda]") {
  Context context(kDLCUDA);
  const int64_t y = context.upload(std::vector<float>(100));
  const Words arguments{-3, y, std::bit_cast<int32_t>(0.5f), 100};
  launch(context, fill_source, 0, 64, arguments);
  CHECK(context.download<float>(y, 100).back() == 0);
  launch(context, fill_source, 2, 64, arguments);
  CHECK(context.download<float>(y, 100).back() == 46.5);
}

TEST_CASE("blocks can sum with shuffles, shared memory and a counter", "[kernels][cuda]") {
  Context context(kDLCUDA);
  std::vector<double> x(5 * 128);
  std::iota(x.begin(), x.end(), 0);
  int64_t counters = 0;
  context.run([&](const Call& call) { return call.runtime.counters(call.context, &counters); });
  const int64_t sums = context.upload(std::vector<double>(6)), ranks = context.upload(std::vector<int>(x.size()));
  launch(context, R"(
extern "C" __global__ void __launch_bounds__(128) kernel(const double* __restrict__ x, double* __restrict__ sums,
                                                         int* __restrict__ ranks, unsigned* __restrict__ counter) {
  __shared__ double warps[4];
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
  double sum = x[i];
  int rank = 1;
  for (int distance = 1; distance < 32; distance *= 2) {
    sum += __shfl_xor_sync(0xffffffff, sum, distance);
    const int below = __shfl_up_sync(0xffffffff, rank, distance);
    if (lane >= distance) rank += below;
  }
  ranks[i] = rank;
  if (lane == 0) warps[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  sums[1 + blockIdx.x] = warps[0] + warps[1] + warps[2] + warps[3];
  __threadfence();
  if (atomicInc(counter, gridDim.x - 1) != gridDim.x - 1) return;
  for (unsigned block = 0; block < gridDim.x; ++block) sums[0] += ((volatile double*)sums)[1 + block];
})",
         5, 128, {context.upload(x), sums, ranks, counters});
  CHECK(context.download<double>(sums, 1)[0] == 639 * 640 / 2);
  CHECK(context.download<unsigned>(counters, 1)[0] == 0);
  std::vector<int> expected;
  for (size_t i = 0; i < x.size(); ++i) expected.push_back(i % 32 + 1);
  CHECK(context.download<int>(ranks, x.size()) == expected);
}

TEST_CASE("the best image for the GPU is loaded", "[kernels][cuda]") {
  Context context(kDLCUDA);
  const int64_t architecture = gpu().architecture, y = context.upload(std::vector<float>(1));
  Module f(kDLCUDA);
  f.set_kernel("kernel");
  f.run = [&](const Call& call) { return call.runtime.launch(call.context, 0, 1, 32, Words{7, y, 0, 1}.data(), 4); };
  f.add_image(architecture - 10, false, "an older family");
  f.add_image(architecture + 1, false, "a newer member");
  f.add_image(architecture + 1, true, "newer PTX");
  const auto result = [&] {
    context.require_ok(context.call(f));
    return context.download<float>(y, 1)[0];
  };

  SECTION("none suits") {
    CHECK(context.refusal(f, {}, INGOT_NO_DEVICE).ends_with("build it with --arch sm_" + std::to_string(architecture)));
  }
  SECTION("a cubin comes before PTX") {
    f.add_image(architecture, true, "PTX");
    f.add_image(architecture, false, compile(fill_source, architecture));
    CHECK(result() == 7);
  }
  SECTION("the newest PTX that is old enough") {
    f.add_image(75, true, compile(fill_source, 75, true));
    f.add_image(70, true, "older PTX");
    CHECK(result() == 7);
  }
}

TEST_CASE("a forked child is told that it cannot use CUDA", "[kernels][cuda]") {
  Context context(kDLCUDA);
  const Outcome outcome = in_child([&] {
    const ingot_status status = ingot_context_sync(context);
    std::fputs(ingot_context_error(context)->message, stderr);
    ingot_context_destroy(context);
    return status != INGOT_NO_DEVICE;
  });
  CHECK(outcome.status == 0);
  CHECK(outcome.errors.starts_with("CUDA cannot be used in a process forked"));
}

}  // namespace
}  // namespace ingot::testing
