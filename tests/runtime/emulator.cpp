// The emulator must catch what it claims to. A fault ends its process, so each runs in one of its own.
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>

#include "tests/emulator/device/half.h"
#include "tests/runtime/application.h"

namespace ingot::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

// Launches 2 blocks of 64 threads on 130 floats, with 64 floats of dynamic shared memory.
std::vector<float> run_body(const std::string& body) {
  Context context(kDLCUDA);
  const int64_t y = context.upload(std::vector<float>(130));
  launch(context, R"(template <class T, int N> struct alignas(sizeof(T) * N) Pack { T at[N]; };
extern "C" __global__ void __launch_bounds__(64) kernel(float* __restrict__ y, const float* __restrict__ x) {
  __shared__ float tile[64]; extern __shared__ __align__(16) float pool[];
  const int t = threadIdx.x, i = blockIdx.x * 64 + t;
)" + body + "}",
         2, 64, {y, context.upload(std::vector<float>(130, 1))}, 256);
  return context.download<float>(y, 130);
}

void require_emulator() {
  if (!is_emulated()) SKIP("this is a real GPU");
}

std::string fault_of(const char* body) {
  const Outcome outcome = in_new_process("[kernel-body]", "INGOT_KERNEL_BODY", body);
  CHECK(outcome.status != 0);
  CHECK_THAT(outcome.errors, ContainsSubstring("emulator: in kernel kernel: "));
  return outcome.errors;
}

TEST_CASE("run the kernel body that the environment gives", "[.][kernel-body]") {
  const char* body = std::getenv("INGOT_KERNEL_BODY");
  if (!body) SKIP("only the emulator's other tests run this");
  CHECK(run_body(body).size() == 130);
}

TEST_CASE("the emulator finds races", "[emulator]") {
  require_emulator();
  CHECK_THAT(fault_of("tile[t] = t; y[i] = tile[63 - t];"), ContainsSubstring("race"));
  CHECK_THAT(fault_of("tile[t] = t; y[i] = tile[t ^ 1];"), ContainsSubstring("race"));
  CHECK_THAT(fault_of("tile[t] = t; __syncthreads(); y[i] = tile[63 - t]; tile[t] = 0;"), ContainsSubstring("race"));
  CHECK_THAT(fault_of("y[t] = i;"), ContainsSubstring("race"));
  CHECK(run_body("tile[t] = t; __syncthreads(); y[i] += tile[63 - t];")[64] == 63);
}

TEST_CASE("the emulator finds bad accesses", "[emulator]") {
  require_emulator();
  CHECK_THAT(fault_of("y[i] = x[i + 5];"), ContainsSubstring("out-of-bounds access, at byte 528 of a buffer of 520"));
  CHECK_THAT(fault_of("y[i + 3] = 1;"), ContainsSubstring("out-of-bounds access, at byte 520"));
  CHECK_THAT(fault_of("y[i - 1] = 1;"), ContainsSubstring("out-of-bounds access, at byte -4"));
  CHECK_THAT(fault_of("tile[t + 1] = 1;"), ContainsSubstring("array index out of bounds on line 5"));
  CHECK_THAT(fault_of("y[i] = pool[t + 1];"), ContainsSubstring("at byte 256 of a buffer of 256"));
  CHECK_THAT(fault_of("((float*)x)[i] = 1;"), ContainsSubstring("write to a read-only argument"));
  CHECK_THAT(fault_of("const auto p = *(const Pack<float, 4>*)(x + 2); y[i] = p.at[t % 4];"),
             ContainsSubstring("misaligned access on line 5"));
  CHECK_THAT(fault_of("if (i == 0) *(Pack<float, 2>*)(y + 1) = Pack<float, 2>{};"), ContainsSubstring("misaligned"));
}

TEST_CASE("the emulator finds deadlocks and launches beyond the limits", "[emulator]") {
  require_emulator();
  CHECK_THAT(fault_of("if (t < 32) __syncthreads();"), ContainsSubstring("deadlock"));
  CHECK_THAT(fault_of("if (t < 32) __syncthreads();\nelse __syncthreads();"), ContainsSubstring("deadlock"));
  CHECK_THAT(fault_of("if (t % 2) y[i] = __shfl_xor_sync(0xffffffff, t, 2);"), ContainsSubstring("deadlock"));
  CHECK_THAT(fault_of("__shared__ float large[13000]; large[t] = 1;"), ContainsSubstring("static shared memory"));
}

TEST_CASE("unwritten memory is poisoned", "[emulator]") {
  require_emulator();
  CHECK(std::isnan(run_body("y[i] = tile[t]; tile[t] = 1;")[64]));
  CHECK(std::isnan(run_body("y[i] = pool[t]; pool[t] = 1;")[64]));
  Context context(kDLCUDA);
  void* memory = nullptr;
  context.require_ok(ingot_allocate(context, 8, &memory));
  CHECK(std::isnan(context.download<double>(address(memory), 1)[0]));
  CHECK(in_child([&] { return *static_cast<volatile char*>(memory); }).errors.starts_with("emulator: host access"));
  context.require_ok(ingot_free(context, memory));
}

TEST_CASE("misuse streams as the environment says", "[.][stream-misuse]") {
  const char* misuse = std::getenv("INGOT_STREAM_MISUSE");
  if (!misuse) SKIP("only the emulator's other tests run this");
  const CurrentGpu current;
  const Stream first, second;
  CUdeviceptr memory = 0;
  REQUIRE(driver().cuMemAlloc(&memory, 8) == CUDA_SUCCESS);
  const auto fill = [&](CUstream stream) { driver().cuMemsetD8Async(memory, 0, 8, stream); };
  const Graph graph(first, [&] { fill(first); });
  fill(first);
  if (misuse == std::string("race")) fill(second);
  if (misuse == std::string("freed")) driver().cuMemFree(memory);
  if (misuse == std::string("destroyed")) driver().cuStreamDestroy(first);
  graph.replay();
}

TEST_CASE("the emulator finds unordered streams and stale handles", "[emulator]") {
  require_emulator();
  for (const char* misuse : {"race", "freed", "destroyed"}) {
    const Outcome outcome = in_new_process("[stream-misuse]", "INGOT_STREAM_MISUSE", misuse);
    CHECK_THAT(outcome.errors, ContainsSubstring("emulator: ") && ContainsSubstring(misuse));
  }
}

TEST_CASE("the emulator refuses what a capture forbids", "[emulator]") {
  require_emulator();
  const CurrentGpu current;
  const Stream stream(CU_STREAM_DEFAULT);
  CUgraph graph = nullptr;
  const auto spoils_capture = [&](const std::function<CUresult()>& misuse) {
    REQUIRE(driver().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
    const CUresult result = misuse();
    return driver().cuStreamEndCapture(stream, &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED &&
           result != CUDA_SUCCESS;
  };
  CUdeviceptr memory = 0;
  CHECK(spoils_capture([&] { return driver().cuStreamSynchronize(stream); }));
  CHECK(spoils_capture([&] { return driver().cuStreamSynchronize(nullptr); }));
  CHECK(spoils_capture([&] { return driver().cuMemAlloc(&memory, 8); }));
  const Graph other(stream, [] {});
  CHECK(spoils_capture([&] { return other.launch(); }));
  CHECK(driver().cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL) != CUDA_SUCCESS);
}

TEST_CASE("f16 conversions are exact, and round ties to even", "[emulator]") {
  using emulator::f16_to_f32, emulator::f32_to_f16;
  CHECK((f16_to_f32(1) == 0x1p-24f && f16_to_f32(0x3c00) == 1 && f16_to_f32(0xfbff) == -65504));
  CHECK((std::isinf(f16_to_f32(0x7c00)) && std::isnan(f16_to_f32(f32_to_f16(NAN)))));
  int wrong = 0;
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const float low = f16_to_f32(bits), tie = bits == 0x7bff ? 65520 : (low + f16_to_f32(bits + 1)) / 2;
    wrong += f32_to_f16(-low) != (bits | 0x8000) || f32_to_f16(tie) != bits + bits % 2 ||
             f32_to_f16(std::nextafter(tie, 0.f)) != bits || f32_to_f16(std::nextafter(tie, INFINITY)) != bits + 1;
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace ingot::testing
