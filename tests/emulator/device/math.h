// The mathematical functions that CUDA C++ declares for every source.
#pragma once

#define INGOT_UNARY(name)       \
  double name(double) noexcept; \
  float name##f(float) noexcept;
#define INGOT_BINARY(name)              \
  double name(double, double) noexcept; \
  float name##f(float, float) noexcept;
#define INGOT_WITH(name, Second)        \
  double name(double, Second) noexcept; \
  float name##f(float, Second) noexcept;
#define INGOT_TO(Result, name)  \
  Result name(double) noexcept; \
  Result name##f(float) noexcept;

// clang-format off
extern "C" {
INGOT_UNARY(exp) INGOT_UNARY(exp2) INGOT_UNARY(exp10) INGOT_UNARY(expm1)
INGOT_UNARY(log) INGOT_UNARY(log2) INGOT_UNARY(log10) INGOT_UNARY(log1p) INGOT_UNARY(logb)
INGOT_UNARY(sin) INGOT_UNARY(cos) INGOT_UNARY(tan) INGOT_UNARY(asin) INGOT_UNARY(acos) INGOT_UNARY(atan)
INGOT_UNARY(sinh) INGOT_UNARY(cosh) INGOT_UNARY(tanh) INGOT_UNARY(asinh) INGOT_UNARY(acosh) INGOT_UNARY(atanh)
INGOT_UNARY(sqrt) INGOT_UNARY(cbrt) INGOT_UNARY(erf) INGOT_UNARY(erfc) INGOT_UNARY(lgamma) INGOT_UNARY(tgamma)
INGOT_UNARY(floor) INGOT_UNARY(ceil) INGOT_UNARY(trunc) INGOT_UNARY(round) INGOT_UNARY(rint) INGOT_UNARY(nearbyint)
INGOT_UNARY(fabs)
INGOT_BINARY(pow) INGOT_BINARY(atan2) INGOT_BINARY(hypot) INGOT_BINARY(fmod) INGOT_BINARY(remainder)
INGOT_BINARY(fmin) INGOT_BINARY(fmax) INGOT_BINARY(fdim) INGOT_BINARY(copysign) INGOT_BINARY(nextafter)
INGOT_WITH(ldexp, int) INGOT_WITH(scalbn, int) INGOT_WITH(frexp, int*)
INGOT_TO(int, ilogb) INGOT_TO(long, lrint) INGOT_TO(long long, llrint) INGOT_TO(long, lround) INGOT_TO(long long, llround)
double fma(double, double, double) noexcept;
float fmaf(float, float, float) noexcept;
double modf(double, double*) noexcept;
float modff(float, float*) noexcept;
void sincos(double, double*, double*) noexcept;
void sincosf(float, float*, float*) noexcept;
}
// clang-format on

#undef INGOT_UNARY
#undef INGOT_BINARY
#undef INGOT_WITH
#undef INGOT_TO

inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return static_cast<float>(rsqrt(x)); }

inline bool isnan(double x) { return __builtin_isnan(x); }
inline bool isinf(double x) { return __builtin_isinf(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline bool signbit(double x) { return __builtin_signbit(x); }

#define INGOT_MIN_MAX(T)                           \
  inline T min(T a, T b) { return a < b ? a : b; } \
  inline T max(T a, T b) { return a > b ? a : b; }
INGOT_MIN_MAX(int)
INGOT_MIN_MAX(unsigned)
INGOT_MIN_MAX(long)
INGOT_MIN_MAX(unsigned long)
INGOT_MIN_MAX(long long)
INGOT_MIN_MAX(unsigned long long)
#undef INGOT_MIN_MAX
