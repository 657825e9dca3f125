// Included ahead of a CUDA source to make it plain C++: as much of CUDA as Ingot's kernels use.
#pragma once

#include "half.h"
#include "interface.h"
#include "math.h"

#define __CUDACC_RTC__ 1
#define __global__
#define __device__
#define __host__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)

// Blocks run one after another, so a static array serves as shared memory. Those of a kernel lie in a section of their
// own, where the driver can poison them.
#define INGOT_SHARED_IN(kernel) static __attribute__((used, section("ingot_shared_" #kernel)))

#define threadIdx (::ingot::emulator::machine.thread)
#define blockIdx (::ingot::emulator::machine.block)
#define blockDim (::ingot::emulator::machine.threads)
#define gridDim (::ingot::emulator::machine.blocks)

namespace ingot::emulator {

inline Machine machine;

template <class T>
T shuffle(T value, unsigned mask, unsigned source_lane, int line) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = machine.shuffle(bits, mask, source_lane, line);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

inline void check_alignment(const void* address, unsigned long bytes, int line) {
  if (reinterpret_cast<unsigned long>(address) % bytes != 0) machine.fault("misaligned access", line);
}

template <class T>
inline constexpr bool is_writable = true;
template <class T>
inline constexpr bool is_writable<const T*> = false;

// Calls a kernel with arguments as cuLaunchKernel takes them.
template <auto kernel>
struct Trampoline;

template <class... Types, void (*kernel)(Types...)>
struct Trampoline<kernel> {
  static constexpr Parameter parameters[sizeof...(Types) + 1] = {{sizeof(Types), is_writable<Types>}...};
  static constexpr unsigned parameter_count = sizeof...(Types);

  struct Call {
    Call(Types... arguments) { kernel(arguments...); }
  };

  // Braces evaluate their arguments in order, which a call would not.
  __attribute__((no_sanitize("undefined"))) static void run_thread(void* const* arguments) {
    Call{*static_cast<Types*>(*arguments++)...};
  }
};

// What -fsanitize=alignment,bounds hands to its handlers begins like this.
struct SourceLocation {
  const char* file;
  int line;
};

}  // namespace ingot::emulator

#define INGOT_EXPORT_KERNEL(name, max_threads)                                                                   \
  extern "C" __attribute__((weak, visibility("hidden"))) char __start_ingot_shared_##name[],                     \
      __stop_ingot_shared_##name[];                                                                              \
  extern "C" __attribute__((visibility("default")))                                                              \
  const ::ingot::emulator::Kernel ingot_emulated_##name = {&::ingot::emulator::machine,                          \
                                                           ::ingot::emulator::Trampoline<name>::run_thread,      \
                                                           ::ingot::emulator::Trampoline<name>::parameters,      \
                                                           ::ingot::emulator::Trampoline<name>::parameter_count, \
                                                           max_threads,                                          \
                                                           __start_ingot_shared_##name,                          \
                                                           __stop_ingot_shared_##name};

extern "C" __attribute__((used)) inline void __ubsan_handle_type_mismatch_v1_abort(void* location, void*) {
  ingot::emulator::machine.fault("misaligned access", static_cast<ingot::emulator::SourceLocation*>(location)->line);
}
extern "C" __attribute__((used)) inline void __ubsan_handle_out_of_bounds_abort(void* location, void*) {
  ingot::emulator::machine.fault("array index out of bounds",
                                 static_cast<ingot::emulator::SourceLocation*>(location)->line);
}

inline void __syncthreads(int line = __builtin_LINE()) { ingot::emulator::machine.barrier(line); }
inline void __syncwarp(unsigned mask = 0xffffffff, int line = __builtin_LINE()) {
  ingot::emulator::machine.shuffle(0, mask, 0, line);
}
inline void __threadfence() {}
extern "C" inline void cudaGraphSetConditional(unsigned long long handle, unsigned value) {
  ingot::emulator::machine.set_conditional(handle, value);
}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, unsigned width = 32, int line = __builtin_LINE()) {
  return ingot::emulator::shuffle(value, mask, threadIdx.x % 32 / width * width + source % width, line);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, unsigned width = 32, int line = __builtin_LINE()) {
  const unsigned lane = threadIdx.x % 32, source = lane ^ flipped % 32;
  return ingot::emulator::shuffle(value, mask, source / width > lane / width ? lane : source, line);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, unsigned width = 32, int line = __builtin_LINE()) {
  const unsigned lane = threadIdx.x % 32;
  return ingot::emulator::shuffle(value, mask, lane % width < distance ? lane : lane - distance, line);
}
inline unsigned __reduce_max_sync(unsigned mask, unsigned value, int line = __builtin_LINE()) {
  return ingot::emulator::machine.reduce_max(value, mask, line);
}

// Threads give way only at barriers and shuffles, so everything between those is atomic.
inline unsigned atomicInc(unsigned* counter, unsigned last) {
  const unsigned old = *counter;
  *counter = old >= last ? 0 : old + 1;
  return old;
}
template <class T>
T atomicMax(T* word, T value) {
  const T old = *word;
  if (value > old) *word = value;
  return old;
}
template <class T>
T atomicAdd(T* word, T value) {
  const T old = *word;
  *word = old + value;
  ingot::emulator::machine.has_added_floats |= T(0.5) != 0;
  return old;
}
inline unsigned long long atomicMin(unsigned long long* word, unsigned long long value) {
  const unsigned long long old = *word;
  if (value < old) *word = value;
  return old;
}

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

// The generated prelude writes these in PTX.
inline void await_earlier_kernels() { ingot::emulator::machine.has_waited = true; }
template <int N, class T>
void start_copy(T* to, int place, const T* from, int index, bool exists, bool /*is_common*/ = false,
                int line = __builtin_LINE()) {
  ingot::emulator::check_alignment(to + place, N * sizeof(T), line);
  if (exists) ingot::emulator::check_alignment(from + index, N * sizeof(T), line);
  for (int i = 0; i < N; ++i) to[place + i] = exists ? from[index + i] : T{};
}
inline void await_copies() {}
inline unsigned counts_in_last(unsigned* counters, unsigned index, unsigned blocks) {
  return blocks == 1 || atomicInc(counters + index, blocks - 1) == blocks - 1;
}
// No other block runs meanwhile, so the first half of a team give up their wait.
inline unsigned team_has_totals(unsigned* counters, unsigned index, unsigned members, unsigned turn) {
  if (turn == 0) atomicInc(counters + index, 2 * members - 1);
  const bool has_totals = turn == 0 ? counters[index] >= members : turn == members;
  if (has_totals) atomicInc(counters + index, 2 * members - 1);
  return has_totals;
}
inline unsigned draw_ticket(unsigned* counters) { return atomicInc(counters, gridDim.x - 1); }
inline void hand_over(unsigned long long* words, long long index, unsigned long long word,
                      int line = __builtin_LINE()) {
  ingot::emulator::check_alignment(words + index, 16, line);
  if (words[index] != 0 || words[index + 1] != 0) ingot::emulator::machine.fault("words that were not cleared", line);
  words[index] = word;
  words[index + 1] = ~word;
}
// All earlier blocks have ended, so no wait could help.
inline unsigned long long await_word(const unsigned long long* words, long long index, int line = __builtin_LINE()) {
  if (words[index] != ~words[index + 1]) ingot::emulator::machine.fault("a wait for a later block", line);
  return words[index];
}
using ingot::emulator::bf16_to_f32;
using ingot::emulator::f16_to_f32;
using ingot::emulator::f32_to_bf16;
using ingot::emulator::f32_to_f16;
inline float max_nan(float a, float b) { return a != a || b != b ? a + b : fmaxf(a, b); }
inline float min_nan(float a, float b) { return a != a || b != b ? a + b : fminf(a, b); }
