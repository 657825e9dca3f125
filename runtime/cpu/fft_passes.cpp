#include "runtime/cpu/fft_passes.h"

#include <algorithm>
#include <cstring>

namespace ingot::runtime {
namespace {

constexpr int64_t elements_per_task = 1 << 15;
// So many neighbouring columns fill cache lines, and so many rows keep their array's alignment.
constexpr int64_t neighbours = 16;

int64_t choose_group_size(int64_t length, int64_t line_count, bool gathers) {
  constexpr int64_t in_first_cache = 1 << 11;
  constexpr int64_t most_gathered = 1 << 17;
  const int64_t fitting = (gathers ? in_first_cache : elements_per_task) / length;
  if (fitting >= neighbours) return std::min(fitting / neighbours * neighbours, line_count);
  return std::clamp<int64_t>(gathers ? std::min(neighbours, most_gathered / length) : fitting, 1, line_count);
}

// Some lines of an array [outer, length, inner], and the same as rows of scratch memory.
struct Lines {
  std::byte *array, *rows;
  int64_t first, count, length, inner, pitch;
};

template <int64_t bytes, bool gathers>
void copy_lines(const Lines& lines) {
  const auto [array, rows, first, count, length, inner, pitch] = lines;
  for (int64_t done = 0; done < count;) {
    const int64_t outer = (first + done) / inner, column = (first + done) % inner;
    const int64_t width = std::min({count - done, inner - column, neighbours});
    for (int64_t i = 0; i < length; ++i) {
      std::byte* in_array = array + ((outer * length + i) * inner + column) * bytes;
      std::byte* in_rows = rows + (done * pitch + i) * bytes;
      for (int64_t j = 0; j < width; ++j, in_array += bytes, in_rows += pitch * bytes)
        std::memcpy(gathers ? in_rows : in_array, gathers ? in_array : in_rows, bytes);
    }
    done += width;
  }
}

template <bool gathers>
void copy_lines(const Lines& lines, int64_t element_bytes) {
  if (element_bytes == 4) return copy_lines<4, gathers>(lines);
  if (element_bytes == 8) return copy_lines<8, gathers>(lines);
  copy_lines<16, gathers>(lines);
}

std::byte* bytes_at(int64_t address) { return static_cast<std::byte*>(to_pointer(address)); }

}  // namespace

// Gathered rows are padded, so that they are aligned and start in different sets of the cache.
FftPass::Side::Side(const FftShape::Layout& layout, bool gathers)
    : element_bytes(layout.element_bytes),
      length(layout.sizes[0]),
      pitch(gathers ? (length + 3) / 8 * 8 + 4 : length) {}

struct FftPass::Job {
  const FftPass& pass;
  int64_t input, output, task_count, scratch_bytes;
  std::unique_ptr<std::byte[]> scratch;  // a stretch for each task

  void run(int64_t task) const {
    const int64_t groups = pass.group_count();
    for (int64_t group = groups * task / task_count; group < groups * (task + 1) / task_count; ++group)
      pass.run_group(group, input, output, scratch.get() + task * scratch_bytes);
  }
};

FftPass::FftPass(const FftShape& lines, int64_t inner, bool is_in_place)
    : line_count_(lines.count),
      inner_(inner),
      gathers_(inner > 1 || is_in_place),
      from_(lines.input(), gathers_),
      to_(lines.output(), gathers_),
      group_size_(choose_group_size(lines.lengths[0], line_count_, gathers_)),
      whole_(plan_for(lines, group_size_)),
      last_(line_count_ % group_size_ == 0 ? whole_ : plan_for(lines, line_count_ % group_size_)) {}

FftwPlan FftPass::plan_for(FftShape lines, int64_t count) const {
  lines.count = count;
  return {lines, from_.pitch, to_.pitch};
}

void FftPass::run(int64_t input, int64_t output, ThreadPool& threads) const {
  const int64_t worthwhile = std::clamp<int64_t>(line_count_ * from_.length / elements_per_task, 1, group_count());
  Job job{*this, input, output, gathers_ ? std::min(worthwhile, threads.size()) : worthwhile};
  if (gathers_) {
    job.scratch_bytes = group_size_ * (from_.pitch * from_.element_bytes + to_.pitch * to_.element_bytes);
    job.scratch = std::make_unique_for_overwrite<std::byte[]>(job.task_count * job.scratch_bytes);
  }
  const int64_t argument = to_address(&job);
  const ingot_task task = [](const int64_t* words, int64_t number, int64_t) {
    static_cast<const Job*>(to_pointer(words[0]))->run(number);
  };
  threads.run(task, job.task_count, &argument);
}

void FftPass::run_group(int64_t group, int64_t input, int64_t output, std::byte* scratch) const {
  const int64_t first = group * group_size_, count = std::min(group_size_, line_count_ - first);
  const FftwPlan& plan = count == group_size_ ? whole_ : last_;
  if (!gathers_)
    return plan.run(input + first * from_.pitch * from_.element_bytes, output + first * to_.pitch * to_.element_bytes);
  std::byte* transformed = scratch + group_size_ * from_.pitch * from_.element_bytes;
  copy_lines<true>({bytes_at(input), scratch, first, count, from_.length, inner_, from_.pitch}, from_.element_bytes);
  plan.run(runtime::to_address(scratch), runtime::to_address(transformed));
  copy_lines<false>({bytes_at(output), transformed, first, count, to_.length, inner_, to_.pitch}, to_.element_bytes);
}

FftPasses::FftPasses(const FftShape& shape) : ends_real_(shape.kind == INGOT_FFT_REAL_INVERSE) {
  const FftShape::Layout spectrum = shape.layout(true);
  for (int axis = shape.rank; axis-- > 0;) {
    FftShape lines{.kind = shape.kind, .dtype = shape.dtype, .rank = 1, .lengths = {shape.lengths[axis]}, .stride = 1};
    lines.count = spectrum.bytes / spectrum.element_bytes / spectrum.sizes[axis];
    if (!passes_.empty()) lines.kind = shape.is_inverse() ? INGOT_FFT_INVERSE : INGOT_FFT_FORWARD;
    passes_.emplace_back(lines, spectrum.strides[axis], !passes_.empty());
  }
}

void FftPasses::run(int64_t input, int64_t output, ThreadPool& threads) const {
  const int64_t spectrum = ends_real_ ? input : output;
  if (!ends_real_) passes_.front().run(input, output, threads);
  for (const FftPass& pass : std::span(passes_).subspan(1)) pass.run(spectrum, spectrum, threads);
  if (ends_real_) passes_.front().run(input, output, threads);
}

}  // namespace ingot::runtime
