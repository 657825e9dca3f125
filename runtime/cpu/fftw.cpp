#include "runtime/cpu/fftw.h"

#include <dlfcn.h>
#include <fftw3.h>

#include <algorithm>
#include <mutex>

#include "runtime/lapack.h"

namespace ingot::runtime {
namespace {

constexpr int64_t elements_per_share = 1 << 15;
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

std::shared_ptr<void> make_plan(const FftShape& shape, int64_t count, unsigned flags) {
  const FftShape::Layout from = shape.input(), to = shape.output();
  std::array<fftw_iodim64, 3> axes{};
  for (int axis = 0; axis < shape.rank; ++axis)
    axes[axis] = {shape.lengths[axis], from.strides[axis], to.strides[axis]};
  const fftw_iodim64 batch{count, from.distance, to.distance};

  // An estimate looks only at how the arrays are aligned, and whether they are the same.
  flags |= FFTW_ESTIMATE;
  alignas(simd_alignment) static char untouched[2][simd_alignment];
  const Array in{to_address(untouched[0])}, out{to_address(untouched[1])};

  return with_fftw(shape.dtype, [&](const auto& fftw) {
    const auto plan = [&] {
      const std::lock_guard lock(planner_mutex);
      if (from.is_real) return fftw.plan_guru64_dft_r2c(shape.rank, axes.data(), 1, &batch, in, out, flags);
      if (to.is_real) return fftw.plan_guru64_dft_c2r(shape.rank, axes.data(), 1, &batch, in, out, flags);
      return fftw.plan_guru64_dft(shape.rank, axes.data(), 1, &batch, in, out,
                                  shape.is_inverse() ? FFTW_BACKWARD : FFTW_FORWARD, flags);
    }();
    if (!plan) throw Failure(INGOT_DEVICE_ERROR, fftw.library.path(), " could not plan a transform");
    return std::shared_ptr<void>(plan, [destroy = fftw.destroy_plan](auto unused) {
      const std::lock_guard lock(planner_mutex);
      destroy(unused);
    });
  });
}

// Interleaved transforms go in whole cache lines. Sixteen of any transforms keep their arrays' alignment too.
int64_t choose_share_size(const FftShape& shape) {
  constexpr int64_t group = 16;
  const FftShape::Layout signal = shape.layout(false);
  const int64_t fitting = elements_per_share / (signal.bytes / signal.element_bytes / shape.count);
  const int64_t size = fitting >= group ? fitting / group * group : std::max(fitting, shape.stride > 1 ? group : 1);
  return std::min(size, shape.count);
}

}  // namespace

FftwBatch::Plans::Plans(const FftShape& shape, int64_t count)
    : aligned(make_plan(shape, count, 0)), unaligned(make_plan(shape, count, FFTW_UNALIGNED)) {}

FftwBatch::FftwBatch(const FftShape& shape)
    : shape_(shape),
      share_size_(choose_share_size(shape)),
      whole_(shape, share_size_),
      last_(shape.count % share_size_ == 0 ? whole_ : Plans(shape, shape.count % share_size_)) {}

void FftwBatch::run(int64_t input, int64_t output, ThreadPool& threads) const {
  const int64_t arguments[] = {to_address(this), input, output};
  const ingot_task task = [](const int64_t* words, int64_t share, int64_t) {
    static_cast<const FftwBatch*>(to_pointer(words[0]))->run_share(share, words[1], words[2]);
  };
  threads.run(task, share_count(), arguments);
}

void FftwBatch::run_share(int64_t share, int64_t input, int64_t output) const {
  const FftShape::Layout from = shape_.input(), to = shape_.output();
  const int64_t first = share * share_size_;
  const Array in{input + first * from.distance * from.element_bytes},
      out{output + first * to.distance * to.element_bytes};
  const Plans& plans = share + 1 < share_count() ? whole_ : last_;
  void* chosen = ((in.address | out.address) % simd_alignment == 0 ? plans.aligned : plans.unaligned).get();
  with_fftw(shape_.dtype, [&]<class Precision>(const Precision& fftw) {
    const auto plan = static_cast<Precision::Plan>(chosen);
    if (from.is_real) return fftw.execute_dft_r2c(plan, in, out);
    if (to.is_real) return fftw.execute_dft_c2r(plan, in, out);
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
