// The emulator must catch what it claims to. A fault ends its process, so each runs in one of its own.
#include <unistd.h>

#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>

#include "tests/emulator/device/half.h"
#include "tests/runtime/support.h"

namespace ingot::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

// Launches 2 blocks of 64 threads on 130 floats.
std::vector<float> run_body(const std::string& body) {
  Context context(kDLCUDA);
  const int64_t y = context.upload(std::vector<float>(130));
  launch(context, R"(template <class T, int N> struct alignas(sizeof(T) * N) Pack { T at[N]; };
extern "C" __global__ void __launch_bounds__(64) kernel(float* __restrict__ y, const float* __restrict__ x) {
  __shared__ float tile[64];
  const int t = threadIdx.x, i = blockIdx.x * 64 + t;
)" + body + "}",
         2, 64, {y, context.upload(std::vector<float>(130, 1))});
  return context.download<float>(y, 130);
}

void require_emulator() {
  if (gpu().name != std::string("Ingot emulator")) SKIP("this is a real GPU");
}

// A forked child could not use the driver, so it starts this executable afresh.
std::string fault_of(const char* body) {
  const Outcome outcome = in_child([&] {
    setenv("INGOT_KERNEL_BODY", body, 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return execl("/proc/self/exe", "ingot-runtime-tests", "[kernel-body]", nullptr);
  });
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
  Context context(kDLCUDA);
  void* memory = nullptr;
  context.require_ok(ingot_allocate(context, 8, &memory));
  CHECK(std::isnan(context.download<double>(address(memory), 1)[0]));
  CHECK(in_child([&] { return *static_cast<volatile char*>(memory); }).errors.starts_with("emulator: host access"));
  context.require_ok(ingot_free(context, memory));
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
