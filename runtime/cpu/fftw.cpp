#include "runtime/cpu/fftw.h"

#include <dlfcn.h>
#include <fftw3.h>

#include <mutex>

#include "runtime/lapack.h"

namespace ingot::runtime {
namespace {

constexpr int64_t simd_alignment = 16;

// Only FFTW's own lock covers its other users in the process. That is in a library which may not be installed.
void share_planner(const char* soname, const char* function) {
  if (void* threads = dlopen(soname, RTLD_NOW | RTLD_LOCAL))
    if (void* make_thread_safe = dlsym(threads, function)) reinterpret_cast<void (*)()>(make_thread_safe)();
}

#define INGOT_BIND_FFTW(X, name) decltype(&X##_##name) name = library.find<decltype(&X##_##name)>(#X "_" #name)
#define INGOT_DEFINE_FFTW(Name, X, stem)                                                             \
  struct Name {                                                                                      \
    using Plan = X##_plan;                                                                           \
    DynamicLibrary library{                                                                          \
        {.soname = stem ".so.3", .advice = "install FFTW 3, or add its folder to LD_LIBRARY_PATH"}}; \
    INGOT_BIND_FFTW(X, plan_guru64_dft);                                                             \
    INGOT_BIND_FFTW(X, plan_guru64_dft_r2c);                                                         \
    INGOT_BIND_FFTW(X, plan_guru64_dft_c2r);                                                         \
    INGOT_BIND_FFTW(X, execute_dft);                                                                 \
    INGOT_BIND_FFTW(X, execute_dft_r2c);                                                             \
    INGOT_BIND_FFTW(X, execute_dft_c2r);                                                             \
    INGOT_BIND_FFTW(X, destroy_plan);                                                                \
    Name() { share_planner(stem "_threads.so.3", #X "_make_planner_thread_safe"); }                  \
  }

INGOT_DEFINE_FFTW(Single, fftwf, "libfftw3f");
INGOT_DEFINE_FFTW(Double, fftw, "libfftw3");

template <class Precision>
const Precision& loaded() {
  static const Precision library;
  return library;
}

auto with_fftw(DType dtype, const auto& action) {
  return dtype == DType::C64 ? action(loaded<Single>()) : action(loaded<Double>());
}

// Only executing is thread-safe.
std::mutex planner_mutex;

std::shared_ptr<void> make_plan(const FftShape& shape, int64_t input_pitch, int64_t output_pitch, unsigned flags) {
  const fftw_iodim64 axis{shape.lengths[0], 1, 1}, batch{shape.count, input_pitch, output_pitch};

  // An estimate looks only at how the arrays are aligned, and whether they are the same.
  flags |= FFTW_ESTIMATE;
  alignas(simd_alignment) static char untouched[2][simd_alignment];
  const Array in{to_address(untouched[0])}, out{to_address(untouched[1])};

  return with_fftw(shape.dtype, [&](const auto& fftw) {
    const auto plan = [&] {
      const std::lock_guard lock(planner_mutex);
      if (shape.kind == INGOT_FFT_REAL_FORWARD) return fftw.plan_guru64_dft_r2c(1, &axis, 1, &batch, in, out, flags);
      if (shape.kind == INGOT_FFT_REAL_INVERSE) return fftw.plan_guru64_dft_c2r(1, &axis, 1, &batch, in, out, flags);
      return fftw.plan_guru64_dft(1, &axis, 1, &batch, in, out, shape.is_inverse() ? FFTW_BACKWARD : FFTW_FORWARD,
                                  flags);
    }();
    if (!plan) throw Failure(INGOT_DEVICE_ERROR, fftw.library.path(), " could not plan a transform");
    return std::shared_ptr<void>(plan, [destroy = fftw.destroy_plan](auto unused) {
      const std::lock_guard lock(planner_mutex);
      destroy(unused);
    });
  });
}

}  // namespace

FftwPlan::FftwPlan(const FftShape& shape, int64_t input_pitch, int64_t output_pitch)
    : shape_(shape),
      aligned_(make_plan(shape, input_pitch, output_pitch, 0)),
      unaligned_(make_plan(shape, input_pitch, output_pitch, FFTW_UNALIGNED)) {}

void FftwPlan::run(int64_t input, int64_t output) const {
  const Array in{input}, out{output};
  void* chosen = ((input | output) % simd_alignment == 0 ? aligned_ : unaligned_).get();
  with_fftw(shape_.dtype, [&]<class Precision>(const Precision& fftw) {
    const auto plan = static_cast<Precision::Plan>(chosen);
    if (shape_.kind == INGOT_FFT_REAL_FORWARD) return fftw.execute_dft_r2c(plan, in, out);
    if (shape_.kind == INGOT_FFT_REAL_INVERSE) return fftw.execute_dft_c2r(plan, in, out);
    fftw.execute_dft(plan, in, out);
  });
}

LibraryDescription describe_fftw() {
  loaded<Single>();
  const DynamicLibrary& library = loaded<Double>().library;
  std::string_view version = library.find<const char*>("fftw_version");  // "fftw-3.3.10-sse2-avx"
  version.remove_prefix(version.find('-') + 1);
  return {std::string(version.substr(0, version.find('-'))), library.path()};
}

}  // namespace ingot::runtime
