#include <bit>
#include <numeric>

#include "tests/runtime/application.h"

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

TEST_CASE("a module learns how many multiprocessors have room for a block", "[kernels][cuda]") {
  Context context(kDLCUDA);
  const auto with_room_for = [&](int64_t shared_bytes) {
    int64_t count = -1;
    context.run([&](const Call& call) { return call.runtime.multiprocessors(call.context, shared_bytes, &count); });
    return count;
  };
  CHECK(with_room_for(48 << 10) > 0);
  CHECK(with_room_for(1 << 30) == 0);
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
  CHECK(context.download<double>(sums, 1)[0] == 639 * 320);
  CHECK(context.download<unsigned>(counters, 1)[0] == 0);
  std::vector<int> expected;
  for (size_t i = 0; i < x.size(); ++i) expected.push_back(i % 32 + 1);
  CHECK(context.download<int>(ranks, x.size()) == expected);
}

TEST_CASE("a kernel gets as much dynamic shared memory as the GPU has", "[kernels][cuda]") {
  Context context(kDLCUDA);
  Module f(kDLCUDA, {argument("bytes", i64, 0, INGOT_ARGUMENT_SCALAR)});
  f.set_kernel("kernel");
  f.add_image(gpu().architecture, false,
              compile(R"(
typedef unsigned char uint8_t;
extern "C" __global__ void __launch_bounds__(64, 2) kernel(int* __restrict__ y, int bytes) {
  __shared__ int fixed[64];
  extern __shared__ __align__(16) uint8_t pool[];
  int* const last = (int*)(pool + bytes - 256);
  last[threadIdx.x] = fixed[threadIdx.x] = bytes + threadIdx.x;
  __syncthreads();
  y[threadIdx.x] = last[63 - threadIdx.x] + fixed[63 - threadIdx.x];
})",
                      gpu().architecture));
  const int64_t y = context.upload(std::vector<int>(64));
  f.run = [&](const Call& call) {
    const int64_t bytes = call.frame[0];
    return call.runtime.launch(call.context, 0, 1, 64, bytes, Words{y, bytes}.data(), 2);
  };

  const DriverCalls opt_ins("cuFuncSetAttribute");
  for (int64_t kibibytes : {1, 48, 60, 2}) {
    const int64_t bytes = kibibytes << 10;
    context.require_ok(context.call(f, {integer(bytes)}));
    CHECK(context.download<int>(y, 1)[0] == 2 * (bytes + 63));
    CHECK(opt_ins.number(kibibytes != 1));
  }
  CHECK(context.refusal(f, {integer(1 << 20)}, INGOT_NO_DEVICE)
            .starts_with("kernel kernel needs 1048832 bytes of shared memory"));
}

TEST_CASE("groups of lanes work together, even in a warp that is not full", "[kernels][cuda]") {
  if (gpu().architecture < 80) SKIP("warps reduce from sm_80 on");
  Context context(kDLCUDA);
  const int64_t y = context.upload(std::vector<double>(40));
  launch(context, R"(
static __device__ const __align__(16) float table[] = {0x1.001p0f, -0x1.002p0f};
extern "C" __global__ void __launch_bounds__(40, 1) kernel(double* __restrict__ y) {
  const unsigned t = threadIdx.x, largest = __reduce_max_sync(0xffu << (t & 24), t ^ 5);
  __syncwarp();
  y[t] = 100 * largest + __shfl_sync(0xffffffff, (double)t, 2, 8) + fmaf(table[0], table[0], table[1]);
})",
         1, 40, {y});
  std::vector<double> expected;
  for (int t = 0; t < 40; ++t) expected.push_back(100 * (t | 7) + (t & ~7) + 2 + 0x1p-24);
  CHECK(context.download<double>(y, 40) == expected);
}

TEST_CASE("the best image for the GPU is loaded", "[kernels][cuda]") {
  Context context(kDLCUDA);
  const int64_t architecture = gpu().architecture, y = context.upload(std::vector<float>(1));
  Module f(kDLCUDA);
  f.set_kernel("kernel");
  f.run = [&](const Call& call) { return call.runtime.launch(call.context, 0, 1, 32, 0, Words{7, y, 0, 1}.data(), 4); };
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
