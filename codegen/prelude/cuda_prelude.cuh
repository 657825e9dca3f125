#ifdef __CUDACC_RTC__
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long long;
#define INFINITY __uint_as_float(0x7F800000)
#define NAN __uint_as_float(0x7FC00000)
#else
#include <math.h>
#include <stdint.h>
#endif

// Elements that one instruction loads or stores.
template <class T, int N, bool are_narrow = (sizeof(T) < 4 && N * sizeof(T) >= 4)>
struct alignas(sizeof(T) * N) Pack {
  T lane[N];
};

// In an array, each would take a register from its load on.
template <class T, int N>
struct alignas(sizeof(T) * N) Pack<T, N, true> {
  struct Words {
    static constexpr int bits = 8 * sizeof(T), in_a_word = 32 / bits;
    uint32_t words[N / in_a_word] = {};

    Words() = default;
    template <class... Lanes>
    __device__ __forceinline__ Words(T first, Lanes... rest) {
      const T all[]{first, rest...};
      for (int i = 0; i < N; ++i) words[i / in_a_word] |= (all[i] & ((1u << bits) - 1)) << i % in_a_word * bits;
    }
    __device__ __forceinline__ T operator[](int i) const { return (T)(words[i / in_a_word] >> i % in_a_word * bits); }
  } lane;
};

__device__ __forceinline__ uint32_t f32_as_u32(float x) { return __float_as_uint(x); }
__device__ __forceinline__ float u32_as_f32(uint32_t x) { return __uint_as_float(x); }
__device__ __forceinline__ uint64_t f64_as_u64(double x) { return __double_as_longlong(x); }
__device__ __forceinline__ double u64_as_f64(uint64_t x) { return __longlong_as_double(x); }

__device__ __forceinline__ double max_nan_f64(double a, double b) { return a > b || a != a ? a : b; }
__device__ __forceinline__ double min_nan_f64(double a, double b) { return a < b || a != a ? a : b; }

// sin(x + quarter_turns * pi / 2) without a branch, within 1.5 units in the last place if x is near enough to zero.
__device__ __forceinline__ float near_sine(float x, int32_t quarter_turns) {
  const float rounder = 0x1.8p23f;
  const float shifted = fmaf(x, 0.63661977f, rounder);
  const float whole = shifted - rounder;
  const float r = fmaf(whole, -5.390303e-15f, fmaf(whole, -7.5497894e-8f, fmaf(whole, -1.5707963f, x)));
  const float s = r * r;
  // Adding a zero to the cube keeps the sign of sin(-0).
  const float sine = fmaf(fmaf(fmaf(-1.9502119e-4f, s, 8.332063e-3f), s, -0.16666654f), fmaf(r, s, 0.0f), r);
  const float cosine = fmaf(fmaf(fmaf(fmaf(2.4418116e-5f, s, -1.3887185e-3f), s, 4.166664e-2f), s, -0.5f), s, 1.0f);
  const uint32_t quadrant = __float_as_uint(shifted) + quarter_turns;
  return __uint_as_float(__float_as_uint(quadrant & 1 ? cosine : sine) ^ (quadrant << 30 & 0x80000000));
}

__device__ __forceinline__ uint32_t is_far_angle(float x) { return fabsf(x) > 65536.0f; }

inline __device__ __noinline__ float any_sine(float x, int32_t quarter_turns) {
  return !is_far_angle(x) ? near_sine(x, quarter_turns) : quarter_turns ? cosf(x) : sinf(x);
}

// A part of exp(x + iy).
__device__ __forceinline__ float near_exp_times_sine(float x, float y, int32_t quarter_turns) {
  return expf(x) * near_sine(y, quarter_turns);
}

__device__ __forceinline__ uint32_t is_far_exponent(float x) { return !(x <= 80.0f); }

// exp(x) may overflow where the product does not, so a factor e is held back. A sine of zero wins even over a NaN.
inline __device__ __noinline__ float any_exp_times_sine(float x, float y, int32_t quarter_turns) {
  const float sine = any_sine(y, quarter_turns);
  if (!is_far_exponent(x)) return expf(x) * sine;
  return sine == 0.0f ? sine : expf(x - 1.0f) * sine * 2.7182817f;
}

// Gives 0 in place of a subnormal, and so is one instruction.
__device__ __forceinline__ float flushing_exp2(float x) {
#ifdef __CUDACC__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return exp2f(x);
#endif
}

// Gives 0 in place of a subnormal.
__device__ __forceinline__ float rough_reciprocal(float x) {
#ifdef __CUDACC__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return fabsf(x) > 0x1p126f ? copysignf(0.0f, x) : 1.0f / x;
#endif
}

__device__ __forceinline__ float near_reciprocal(float x) {
  const float rough = rough_reciprocal(x);
  return fmaf(fmaf(-x, rough, 1.0f), rough, rough);
}

#ifdef INGOT_ROUGH_QUOTIENTS
__device__ __forceinline__ float near_quotient(float a, float b, float) { return a / b; }
__device__ __forceinline__ uint32_t is_doubtful_quotient(float, float) { return false; }
#else
// a / b by CUDA's own steps, but without its branch. It is rounded correctly unless it is doubtful.
__device__ __forceinline__ float near_quotient(float a, float b, float reciprocal) {
  const float estimate = a * reciprocal;
  return fmaf(fmaf(-b, estimate, a), reciprocal, estimate);
}

// A step that overflows leaves a NaN, and one that underflows needs one of these to be tiny.
__device__ __forceinline__ uint32_t is_doubtful_quotient(float a, float quotient) {
  return !(fabsf(a) >= 0x1p-100f) | !(fabsf(quotient) >= 0x1p-125f);
}
#endif

// The same steps in f64, from a reciprocal that is rounded correctly. A subnormal one has too few digits.
__device__ __forceinline__ double near_reciprocal(double x) { return fabs(x) < 0x1p1022 ? 1.0 / x : NAN; }

__device__ __forceinline__ double near_quotient(double a, double b, double reciprocal) {
  const double estimate = a * reciprocal;
  return fma(fma(-b, estimate, a), reciprocal, estimate);
}

// An upper word, read as an f32, has the order of its f64, and is a NaN from 2^1017 on. These limits are 2^-959 and
// 2^-1007.
__device__ __forceinline__ uint32_t is_doubtful_quotient(double a, double quotient) {
  const auto upper = [](double x) { return fabsf(u32_as_f32(f64_as_u64(x) >> 32)); };
  return !(upper(a) >= 0x1p-119f) | !(upper(quotient) >= 0x1p-125f);
}

// Zeros are common, and slow in CUDA's division.
inline __device__ __noinline__ float any_quotient(float a, float b) { return a == 0.0f && b > 0.0f ? a : a / b; }
inline __device__ __noinline__ double any_quotient(double a, double b) { return a == 0.0 && b > 0.0 ? a : a / b; }

// Within 2.1 units in the last place. Both polynomials take fewer instructions than CUDA's choice of each coefficient.
// They are minimax fits, of erf(x) / x - 1 below 1 and of log2(erfc(x)) above. The second falls for ever.
__device__ __forceinline__ float short_erf(float x) {
  const float s = x * x;
  const float t = fabsf(x);
  float near = fmaf(-5.6313747e-4f, s, 4.9175406e-3f);
  near = fmaf(fmaf(fmaf(fmaf(near, s, -2.6711304e-2f), s, 0.1128018f), s, -0.37612325f), s, 0.12837912f);
  float far = fmaf(-1.6597278e-3f, t, 2.1320483e-2f);
  far = fmaf(fmaf(fmaf(fmaf(far, t, -0.1278726f), t, -0.94422716f), t, -1.6121236f), t, -3.8542598e-3f);
  // Both are computed before the choice, which would otherwise become a branch.
  near = fmaf(near, x, x);
  far = copysignf(1.0f - flushing_exp2(far), x);
  return t >= 1.0f ? far : near;
}

// For |r| up to log(2) / 2. The polynomial meets (exp(r) - 1 - r) / r^2 at Chebyshev's nodes.
__device__ __forceinline__ double near_exp(double r) {
  double p = fma(fma(2.510038319586702e-8, r, 2.7620085455018414e-7), r, 2.7557268464831627e-6);
  p = fma(fma(fma(p, r, 2.4801521302241082e-5), r, 1.9841269863050506e-4), r, 1.388888891720967e-3);
  p = fma(fma(fma(p, r, 8.333333333330063e-3), r, 4.1666666666624136e-2), r, 0.16666666666666669);
  return fma(fma(fma(p, r, 0.5000000000000001), r, 1.0), r, 1.0);
}

// Within 1 unit in the last place. CUDA's has a branch, after which each point must load all coefficients again.
__device__ __forceinline__ double straight_exp(double x) {
  const uint64_t bits = f64_as_u64(x);
  // This makes it about 768 or -768, whose results are as far out of range.
  x = u64_as_f64(fabs(x) > 768.0 ? (bits & 0x80000000FFFFFFFF) | 0x4088000000000000 : bits);
  const double rounder = 0x1.8p52;
  const double shifted = fma(x, 1.4426950408889634, rounder);
  const double whole = shifted - rounder;
  const double p = near_exp(fma(whole, -2.3190468138462996e-17, fma(whole, -0.6931471805599453, x)));
  // Two factors reach further than one.
  const uint32_t exponents = (uint32_t)f64_as_u64(shifted) + 2 * 1023;
  return p * u64_as_f64((uint64_t)(exponents / 2) << 52) * u64_as_f64((uint64_t)(exponents - exponents / 2) << 52);
}

// exp(x) as a term of a sum that also has exp(0). It is as exact as if x had been rounded once more, gives 0 in place
// of a subnormal, and may lose a NaN.
__device__ __forceinline__ double term_exp(double x) {
  // The upper word is kept between those of -709 and 710, whose powers of two have the bits of 0 and of infinity.
  const uint32_t upper = f64_as_u64(x) >> 32;
  const int32_t raised = upper < 0xC0862800 ? upper : 0xC0862800;
  x = u64_as_f64((uint64_t)(uint32_t)(raised < 0x40863000 ? raised : 0x40863000) << 32 | (uint32_t)f64_as_u64(x));
  const double rounder = 0x1.8p52 + 1023;
  const double shifted = fma(x, 1.4426950408889634, rounder);
  return near_exp(fma(shifted - rounder, -0.6931471805599453, x)) * u64_as_f64(f64_as_u64(shifted) << 52);
}

// It is volatile so that the compiler does not repeat it in a branch around each guarded load, where they would queue.
__device__ __forceinline__ uint32_t high_product(uint32_t a, uint32_t b) {
#ifdef __CUDACC__
  asm volatile("mul.hi.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return (uint64_t)a * b >> 32;
#endif
}

// Gives x, but keeps what is known of it from the optimiser.
__device__ __forceinline__ int32_t opaque(int32_t x) {
  asm("" : "+r"(x));
  return x;
}

__device__ __forceinline__ void atomic_min(uint64_t* least, uint64_t x) { atomicMin((unsigned long long*)least, x); }

template <class T>
__device__ __forceinline__ void add_at(T* array, int64_t index, T x) {
  atomicAdd(array + index, x);
}

__device__ __forceinline__ void add_at(int64_t* array, int64_t index, int64_t x) {
  add_at<unsigned long long>((unsigned long long*)array, index, x);
}

// Shared memory adds only words of 32 bits without a loop. The halves of a longer sum agree once all terms are in.
template <class T, class Term>
__device__ __forceinline__ void add_to_bin(T* bins, int32_t index, Term term) {
  const T x = term;
  if constexpr (sizeof(T) == 8 && T(0.5) == 0) {
    uint32_t* const halves = (uint32_t*)(bins + index);
    const uint32_t lower = x;
    const uint32_t upper = (uint32_t)(x >> 32) + (atomicAdd(halves, lower) > ~lower);
    if (upper != 0) atomicAdd(halves + 1, upper);
  } else {
    atomicAdd(bins + index, x);
  }
}

__device__ __forceinline__ void maximum_at(int64_t* array, int64_t index, int64_t x) {
  atomicMax((long long*)array + index, (long long)x);
}

__device__ __forceinline__ uint32_t warp_max(uint32_t x) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(0xFFFFFFFF, x);
#else
  for (int distance = 1; distance < 32; distance *= 2) {
    const uint32_t other = __shfl_xor_sync(0xFFFFFFFF, x, distance);
    x = other > x ? other : x;
  }
  return x;
#endif
}

// One predicated instruction. The compiler would move the work of the address into a branch, between the stores.
template <class T, class Index, class... Lanes>
__device__ __forceinline__ void store_if(bool exists, T* array, Index index, Lanes... lanes) {
  const Pack<T, sizeof...(lanes)> pack{{(T)lanes...}};
#ifdef __CUDACC__
  if constexpr (sizeof pack == 4 || sizeof pack == 8 || sizeof pack == 16) {
    uint32_t words[4] = {};
    memcpy(words, &pack, sizeof pack);
#define INGOT_STORE(operands)                                                                                \
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global." operands "; }" ::"r"((uint32_t)exists), \
               "l"(__cvta_generic_to_global(array + index)), "r"(words[0]), "r"(words[1]), "r"(words[2]),    \
               "r"(words[3])                                                                                 \
               : "memory")
    if constexpr (sizeof pack == 4) INGOT_STORE("b32 [%1], %2");
    if constexpr (sizeof pack == 8) INGOT_STORE("v2.b32 [%1], {%2, %3}");
    if constexpr (sizeof pack == 16) INGOT_STORE("v4.b32 [%1], {%2, %3, %4, %5}");
#undef INGOT_STORE
    return;
  }
#endif
  if (exists) *(Pack<T, sizeof...(lanes)>*)(array + index) = pack;
}

// Asks the L2 cache for the whole units of 16 bytes among these elements.
template <class T>
__device__ __forceinline__ void prefetch(const T* array, int32_t first, int32_t count) {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 900
  const uint64_t begin = ((uint64_t)(array + first) + 15) / 16 * 16;
  const uint64_t end = (uint64_t)(array + first + count) / 16 * 16;
  if (begin < end)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(begin), "r"((uint32_t)(end - begin)));
#endif
}

template <class T, class Index>
__device__ __forceinline__ void prefetch_if(bool exists, const T* array, Index index) {
#ifdef __CUDACC__
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p prefetch.global.L2 [%1]; }" ::"r"((uint32_t)exists),
               "l"(__cvta_generic_to_global(array + index)));
#endif
}

#ifdef __CUDACC__
// A kernel may be started while the one before it still runs, which hides most of the time of a launch.
__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Starts to copy N elements to shared memory, or zeros if they do not exist. What many blocks read had best stay in
// each multiprocessor's cache.
template <int N, class T>
__device__ __forceinline__ void start_copy(T* to, int32_t place, const T* from, int32_t index, bool exists,
                                           bool is_common = false) {
#if __CUDA_ARCH__ >= 800
  const uint32_t shared = __cvta_generic_to_shared(to + place);
  constexpr int bytes = N * sizeof(T);
#define INGOT_COPY(cache)                                                                     \
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %3, 0; cp.async." cache                        \
               ".shared.global [%0], [%1], %2, p; }" ::"r"(shared),                           \
               "l"(__cvta_generic_to_global(from + index)), "n"(bytes), "r"((uint32_t)exists) \
               : "memory")
  if constexpr (bytes == 16)
    if (!is_common) INGOT_COPY("cg");
  if constexpr (bytes >= 4)
    if (bytes < 16 || is_common) INGOT_COPY("ca");
#undef INGOT_COPY
  if constexpr (bytes >= 4) return;
#endif
  *(Pack<T, N>*)(to + place) = exists ? *(const Pack<T, N>*)(from + index) : Pack<T, N>{};
}

__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Counts a block in, and hands what it wrote before its last barrier to the block that comes last. The counter wraps to
// zero with that one.
__device__ __forceinline__ uint32_t counts_in_last(uint32_t* counters, uint32_t index, uint32_t blocks) {
  if (blocks == 1) return true;
  uint32_t earlier;
  asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
               : "=r"(earlier)
               : "l"(counters + index), "r"(blocks - 1)
               : "memory");
  return earlier == blocks - 1;
}

// Whether all totals of the block's team are in memory, after a barrier that follows its own. In turn 0 it counts
// itself in, and waits a while. Failing that, it has posted them all itself by the last turn. Either way it then counts
// itself out, so a count of `members` always means that they are there. The counter wraps to zero with the last block
// out.
__device__ __forceinline__ uint32_t team_has_totals(uint32_t* counters, uint32_t index, uint32_t members,
                                                    uint32_t turn) {
  if (turn != 0 && turn != members) return false;
  uint32_t* const counter = counters + index;
  uint32_t count;
  asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;" : "=r"(count) : "l"(counter), "r"(2 * members - 1) : "memory");
  if (turn != 0) return true;
  ++count;
  constexpr int most_polls = 1000;
  for (int poll = 0; count < members; ++poll) {
    if (poll == most_polls) return false;
    __nanosleep(40);
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  }
  atomicInc(counter, 2 * members - 1);
  return true;
}

// Counts the blocks in the order in which they start. The counter wraps to zero with the last.
__device__ __forceinline__ uint32_t draw_ticket(uint32_t* counters) { return atomicInc(counters, gridDim.x - 1); }

// A word goes to other blocks beside its complement, in cleared memory. A pair that agrees is right even if only one
// of the two has arrived, so there is no need for a flag or a fence.
__device__ __forceinline__ void hand_over(uint64_t* words, int64_t index, uint64_t word) {
  asm volatile("st.volatile.v2.u64 [%0], {%1, %2};" ::"l"(words + index), "l"(word), "l"(~word) : "memory");
}

__device__ __forceinline__ uint64_t await_word(const uint64_t* words, int64_t index) {
  for (uint64_t word, complement;; __nanosleep(40)) {
    asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];" : "=l"(word), "=l"(complement) : "l"(words + index) : "memory");
    if (word == ~complement) return word;
  }
}

__device__ __forceinline__ float f16_to_f32(uint16_t bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

__device__ __forceinline__ uint16_t f32_to_f16(float x) {
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

__device__ __forceinline__ float bf16_to_f32(uint16_t bits) { return __uint_as_float((uint32_t)bits << 16); }

__device__ __forceinline__ uint16_t f32_to_bf16(float x) {
#if __CUDA_ARCH__ >= 800
  uint16_t bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
#else
  const uint32_t bits = __float_as_uint(x);
  return x != x ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
#endif
}

__device__ __forceinline__ float max_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a > b || a != a ? a : b;
#endif
}

__device__ __forceinline__ float min_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a < b || a != a ? a : b;
#endif
}
#endif
