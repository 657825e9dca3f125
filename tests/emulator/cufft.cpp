// Stands in for libcufft.so.12, with the worst of its habits. FFTW does the arithmetic, on complex doubles.
#include <cufftXt.h>
#include <fftw3.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>
#include <map>
#include <utility>

#include "tests/emulator/driver.h"
#include "tests/emulator/fault.h"
#include "tests/emulator/stream.h"

namespace ingot::emulator {
namespace {

using Number = std::complex<double>;
using Axes = std::array<int64_t, 3>;  // missing ones come first, with size 1

// The input or the output.
struct Side {
  bool is_real() const { return type == CUDA_R_32F || type == CUDA_R_64F; }
  bool is_double() const { return type == CUDA_R_64F || type == CUDA_C_64F; }
  int64_t complex_bytes() const { return is_double() ? 16 : 8; }
  int64_t element_bytes() const { return complex_bytes() / (is_real() ? 2 : 1); }
  int64_t offset(int64_t member, Axes at) const {
    return member * distance + ((at[0] * extents[1] + at[1]) * extents[2] + at[2]) * stride;
  }
  size_t bytes(int64_t batch) const {
    return (offset(batch - 1, {sizes[0] - 1, sizes[1] - 1, sizes[2] - 1}) + 1) * element_bytes();
  }

  Number read(const void* data, int64_t index) const {
    const auto part = [&](int64_t i) {
      return is_double() ? static_cast<const double*>(data)[i] : static_cast<const float*>(data)[i];
    };
    return is_real() ? part(index) : Number(part(2 * index), part(2 * index + 1));
  }

  // A spectrum that is not Hermitian leaves an imaginary part, which spoils the result.
  void write(void* data, int64_t index, Number z) const {
    const auto set = [&](int64_t i, double part) {
      if (is_double())
        static_cast<double*>(data)[i] = part;
      else
        static_cast<float*>(data)[i] = static_cast<float>(part);
    };
    if (is_real()) return set(index, z.real() + z.imag());
    set(2 * index, z.real());
    set(2 * index + 1, z.imag());
  }

  cudaDataType type;
  Axes sizes, extents;
  int64_t stride, distance;
};

struct Plan {
  bool allocates = true, is_made = false, has_run = false;
  Axes lengths;
  Side from, to;
  int64_t batch;
  CUstream stream = nullptr;
  void* work = nullptr;
  Counted counted;

  size_t work_bytes() const { return batch * lengths[2]; }
};

auto& plans = *new std::map<cufftHandle, Plan>;

Axes pad(const long long* values, int rank) {
  Axes axes{1, 1, 1};
  std::copy_n(values, rank, axes.end() - rank);
  return axes;
}

// Without extents, the stride and the distance are ignored.
Side lay_out(cudaDataType type, Axes sizes, bool is_half, const long long* extents, int rank, int64_t stride,
             int64_t distance) {
  if (is_half) sizes[2] = sizes[2] / 2 + 1;
  if (!extents) return {type, sizes, sizes, 1, sizes[0] * sizes[1] * sizes[2]};
  return {type, sizes, pad(extents, rank), stride, distance};
}

void for_each_point(Axes sizes, const auto& visit) {
  for (int64_t i = 0; i < sizes[0]; ++i)
    for (int64_t j = 0; j < sizes[1]; ++j)
      for (int64_t k = 0; k < sizes[2]; ++k) visit(Axes{i, j, k});
}

void transform(const Plan& plan, const void* input, void* output, int sign) {
  const Axes n = plan.lengths;
  std::vector<Number> points(n[0] * n[1] * n[2]);
  const auto point = [&](Axes at) -> Number& { return points[(at[0] * n[1] + at[1]) * n[2] + at[2]]; };
  auto* data = reinterpret_cast<fftw_complex*>(points.data());
  const fftw_plan dft = fftw_plan_dft_3d(n[0], n[1], n[2], data, data, sign, FFTW_ESTIMATE);
  for (int64_t member = 0; member < plan.batch; ++member) {
    const auto read = [&](Axes at) { return plan.from.read(input, plan.from.offset(member, at)); };
    for_each_point(n, [&](Axes at) {
      point(at) = at[2] < plan.from.sizes[2]
                      ? read(at)
                      : std::conj(read({(n[0] - at[0]) % n[0], (n[1] - at[1]) % n[1], n[2] - at[2]}));
    });
    fftw_execute(dft);
    for_each_point(plan.to.sizes, [&](Axes at) { plan.to.write(output, plan.to.offset(member, at), point(at)); });
  }
  fftw_destroy_plan(dft);
}

cufftResult with_plan(const char* function, cufftHandle handle, const auto& action) {
  const std::lock_guard lock(device_mutex());
  if (!has_current_context()) return CUFFT_SETUP_FAILED;
  if (is_refused(function)) return CUFFT_ALLOC_FAILED;
  const auto found = plans.find(handle);
  return found == plans.end() ? CUFFT_INVALID_PLAN : action(found->second);
}

cufftResult set(const char* function, cufftHandle handle, auto member, auto value) {
  return with_plan(function, handle, [&](Plan& plan) {
    plan.*member = value;
    return CUFFT_SUCCESS;
  });
}

}  // namespace
}  // namespace ingot::emulator

using namespace ingot::emulator;

cufftResult cufftGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? CUFFT_VER_MAJOR : type == MINOR_VERSION ? CUFFT_VER_MINOR : CUFFT_VER_PATCH;
  return CUFFT_SUCCESS;
}

cufftResult cufftCreate(cufftHandle* handle) {
  static cufftHandle last = 0;
  const std::lock_guard lock(device_mutex());
  if (is_refused("cufftCreate")) return CUFFT_ALLOC_FAILED;
  plans.try_emplace(*handle = ++last);
  return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
  const std::lock_guard lock(device_mutex());
  if (!has_current_context()) fault("a cuFFT plan was destroyed outside its context");
  if (plans.erase(handle) == 0) return CUFFT_INVALID_PLAN;
  return is_refused("cufftDestroy") ? CUFFT_ALLOC_FAILED : CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  return set(__func__, handle, &Plan::allocates, allocates);
}
cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  return set(__func__, handle, &Plan::stream, stream);
}
cufftResult cufftSetWorkArea(cufftHandle handle, void* work) { return set(__func__, handle, &Plan::work, work); }

cufftResult cufftXtMakePlanMany(cufftHandle handle, int rank, long long* lengths, long long* from_extents,
                                long long from_stride, long long from_distance, cudaDataType from_type,
                                long long* to_extents, long long to_stride, long long to_distance, cudaDataType to_type,
                                long long batch, size_t* work_bytes, cudaDataType compute) {
  return with_plan(__func__, handle, [&](Plan& plan) {
    if (plan.allocates) fault("a cuFFT plan would allocate a work area of its own");
    if (is_thread_capturing()) return CUFFT_INTERNAL_ERROR;
    if (plan.is_made || rank < 1 || rank > 3 || batch < 1 || from_stride < 1 || to_stride < 1)
      return CUFFT_INVALID_VALUE;
    if (*std::min_element(lengths, lengths + rank) < 1) return CUFFT_INVALID_SIZE;
    if (Side{compute}.is_real() || (from_type != compute && to_type != compute)) return CUFFT_INVALID_TYPE;
    plan.lengths = pad(lengths, rank);
    plan.from =
        lay_out(from_type, plan.lengths, Side{to_type}.is_real(), from_extents, rank, from_stride, from_distance);
    plan.to = lay_out(to_type, plan.lengths, Side{from_type}.is_real(), to_extents, rank, to_stride, to_distance);
    plan.batch = batch;
    plan.is_made = true;
    *work_bytes = plan.work_bytes();
    return CUFFT_SUCCESS;
  });
}

cufftResult cufftXtExec(cufftHandle handle, void* input, void* output, int direction) {
  return with_plan(__func__, handle, [&](Plan& plan) {
    if (!plan.is_made) return CUFFT_INVALID_PLAN;
    if (!plan.work) return CUFFT_NO_WORKSPACE;
    if ((reinterpret_cast<uintptr_t>(input) | reinterpret_cast<uintptr_t>(output)) % plan.from.complex_bytes() != 0)
      return CUFFT_INVALID_VALUE;
    if (!std::exchange(plan.has_run, true) && is_thread_capturing()) fault("a cuFFT plan first ran during a capture");
    const int sign = plan.from.is_real() ? FFTW_FORWARD : plan.to.is_real() ? FFTW_BACKWARD : direction;
    const auto run = [=] {
      const Activity activity("cuFFT", "exec");
      if (!plans.contains(handle)) fault("its plan was destroyed");
      Window window;
      window.open("the work area", plan.work, plan.work_bytes(), Access::Write);
      window.open("the input", input, plan.from.bytes(plan.batch), plan.to.is_real() ? Access::Write : Access::Read);
      window.open("the output", output, plan.to.bytes(plan.batch), Access::Write);
      std::memset(plan.work, poison, plan.work_bytes());
      transform(plan, input, output, sign);
      if (plan.to.is_real()) std::memset(input, poison, plan.from.bytes(plan.batch));
    };
    return submit(plan.stream, {"kernel", run}) == CUDA_SUCCESS ? CUFFT_SUCCESS : CUFFT_EXEC_FAILED;
  });
}
