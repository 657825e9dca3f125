// bare_sgemm N REPEATS: prints the median seconds of a hand-written cublasSgemm of N by N matrices.
// It is timed as ingot_profile_call times a step: one call to warm up, then events around calls made back to back.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <memory>
#include <random>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace {

constexpr size_t workspace_bytes = size_t{32} << 20;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

template <auto destroy>
struct Release {
  void operator()(auto* handle) const noexcept { destroy(handle); }
};
using Memory = std::unique_ptr<float, Release<cudaFree>>;
using Event = std::unique_ptr<CUevent_st, Release<cudaEventDestroy>>;
using Cublas = std::unique_ptr<cublasContext, Release<cublasDestroy>>;

Memory allocate(size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return Memory(static_cast<float*>(memory));
}

// Zeros would draw less power, and so run at a higher clock.
Memory random_matrix(size_t n, unsigned seed) {
  std::vector<float> elements(n * n);
  std::mt19937 engine(seed);
  std::normal_distribution<float> normal;
  for (float& element : elements) element = normal(engine);
  Memory matrix = allocate(n * n * sizeof(float));
  check(cudaMemcpy(matrix.get(), elements.data(), n * n * sizeof(float), cudaMemcpyHostToDevice));
  return matrix;
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  return Event(event);
}

double median_seconds(int repeats, const auto& work) {
  std::vector<Event> starts(repeats);
  std::vector<Event> ends(repeats);
  std::ranges::generate(starts, make_event);
  std::ranges::generate(ends, make_event);
  work();
  for (int i = 0; i < repeats; ++i) {
    check(cudaEventRecord(starts[i].get()));
    work();
    check(cudaEventRecord(ends[i].get()));
  }
  check(cudaDeviceSynchronize());
  std::vector<float> milliseconds(repeats);
  for (int i = 0; i < repeats; ++i) check(cudaEventElapsedTime(&milliseconds[i], starts[i].get(), ends[i].get()));
  std::ranges::sort(milliseconds);
  return (milliseconds[(repeats - 1) / 2] + milliseconds[repeats / 2]) / 2 * 1e-3;
}

double time_sgemm(int n, int repeats) {
  const Memory a = random_matrix(n, 1);
  const Memory b = random_matrix(n, 2);
  const Memory c = allocate(sizeof(float) * n * n);
  const Memory workspace = allocate(workspace_bytes);
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  const Cublas owner(handle);
  check(cublasSetWorkspace(handle, workspace.get(), workspace_bytes));
  const float one = 1;
  const float zero = 0;
  return median_seconds(repeats, [&] {
    check(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b.get(), n, a.get(), n, &zero, c.get(), n));
  });
}

int positive(const char* word) {
  int number = 0;
  const std::string_view digits(word);
  return std::from_chars(digits.begin(), digits.end(), number).ptr == digits.end() ? std::max(number, 0) : 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 || positive(argv[1]) == 0 || positive(argv[2]) == 0) {
    std::fputs("usage: bare_sgemm N REPEATS\n", stderr);
    return 2;
  }
  try {
    std::printf("%.9g\n", time_sgemm(positive(argv[1]), positive(argv[2])));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bare_sgemm: %s\n", error.what());
    return 3;
  }
}
