#include "runtime/cuda/cufft.h"

#include <cufftXt.h>

#include <mutex>

#include "runtime/cuda/conventions.h"
#include "runtime/cuda/primary_context.h"

namespace ingot::runtime {
namespace {

struct Functions {
  DynamicLibrary library{{.soname = "libcufft.so.12",
                          .advice = "install CUDA 13's cuFFT, and set CUDA_HOME or LD_LIBRARY_PATH to find it",
                          .folders = cuda_toolkit_folders()}};
  INGOT_BIND(cufftGetProperty);
  INGOT_BIND(cufftCreate);
  INGOT_BIND(cufftDestroy);
  INGOT_BIND(cufftSetAutoAllocation);
  INGOT_BIND(cufftXtMakePlanMany);
  INGOT_BIND(cufftSetStream);
  INGOT_BIND(cufftSetWorkArea);
  INGOT_BIND(cufftXtExec);
};

const Functions& cufft() {
  static const Functions loaded;
  return loaded;
}

void check(cufftResult result, std::string_view action) {
  if (result == CUFFT_SUCCESS) return;
  const char* hint = result == CUFFT_INTERNAL_ERROR ? ", which it may give when the GPU is short of memory" : "";
  const ingot_status status = result == CUFFT_ALLOC_FAILED   ? INGOT_OUT_OF_MEMORY
                              : result == CUFFT_INVALID_SIZE ? INGOT_INVALID_ARGUMENT
                                                             : INGOT_DEVICE_ERROR;
  throw Failure(status, "cuFFT could not ", action, ": its status is ", static_cast<int>(result), hint);
}

std::string describe(const FftShape& shape) {
  std::string lengths;
  for (int axis = 0; axis < shape.rank; ++axis) lengths += concat(axis ? " x " : "", shape.lengths[axis]);
  return concat(shape.count, " transforms of length ", lengths);
}

}  // namespace

FftPlan::Handle::Handle() { check(cufft().cufftCreate(&number), "start"); }

FftPlan::Handle::~Handle() {
  const std::lock_guard lock(capture_mutex());
  cufft().cufftDestroy(number);
}

FftPlan::FftPlan(const FftShape& shape) {
  using Sizes = std::array<long long, 3>;
  const auto widen = [](const FftShape::Axes& axes) { return Sizes{axes[0], axes[1], axes[2]}; };
  const auto type = [&](const FftShape::Layout& side) {
    return to_cuda(side.is_real ? real_type(shape.dtype) : shape.dtype);
  };
  const FftShape::Layout from = shape.input(), to = shape.output();
  Sizes lengths = widen(shape.lengths), from_sizes = widen(from.sizes), to_sizes = widen(to.sizes);
  // Without sizes cuFFT ignores strides and distances, and takes the dense layout that its quickest kernels are for.
  const bool is_dense = shape.stride == 1;

  const std::lock_guard lock(capture_mutex());
  check(cufft().cufftSetAutoAllocation(handle_.number, 0), "start");
  check(
      cufft().cufftXtMakePlanMany(handle_.number, shape.rank, lengths.data(), is_dense ? nullptr : from_sizes.data(),
                                  shape.stride, from.distance, type(from), is_dense ? nullptr : to_sizes.data(),
                                  shape.stride, to.distance, type(to), shape.count, &work_bytes_, to_cuda(shape.dtype)),
      "plan " + describe(shape));
}

void FftPlan::run(Pass& pass, const Fft& fft) {
  // Even real data must be aligned as complex numbers are. What is not goes through scratch memory.
  const auto aligned = [&](int64_t address, int64_t bytes) {
    return address % byte_size(fft.shape.dtype) == 0 ? Array{address, bytes} : pass.take(1, bytes);
  };
  const Array work = pass.take(1, std::max<size_t>(work_bytes_, 1));
  const Array input = aligned(fft.input, fft.shape.input().bytes),
              output = aligned(fft.output, fft.shape.output().bytes);
  if (pass.is_rehearsal()) return;

  const auto copy = [&](int64_t to, int64_t from, int64_t bytes) {
    if (to != from)
      runtime::check(driver().cuMemcpyDtoDAsync(to, from, bytes, pass.stream()), "align a transform's data");
  };
  check(cufft().cufftSetStream(handle_.number, pass.stream()), "take the stream");
  check(cufft().cufftSetWorkArea(handle_.number, work), "take its work area");
  copy(input.address, fft.input, input.bytes);
  check(cufft().cufftXtExec(handle_.number, input, output, fft.shape.is_inverse() ? CUFFT_INVERSE : CUFFT_FORWARD),
        "transform");
  copy(fft.output, output.address, output.bytes);
  has_run_ = true;
}

LibraryDescription describe_cufft() { return {read_version(cufft().cufftGetProperty), cufft().library.path()}; }

}  // namespace ingot::runtime
