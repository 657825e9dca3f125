#include <ingot/module.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#define INGOT_BITCAST(name, from, to) \
  static inline to name(from x) {     \
    to y;                             \
    memcpy(&y, &x, sizeof y);         \
    return y;                         \
  }
INGOT_BITCAST(f32_as_u32, float, uint32_t)
INGOT_BITCAST(u32_as_f32, uint32_t, float)
INGOT_BITCAST(f64_as_u64, double, uint64_t)
INGOT_BITCAST(u64_as_f64, uint64_t, double)

static inline float max_nan(float a, float b) { return a > b || a != a ? a : b; }
static inline float min_nan(float a, float b) { return a < b || a != a ? a : b; }
static inline double max_nan_f64(double a, double b) { return a > b || a != a ? a : b; }
static inline double min_nan_f64(double a, double b) { return a < b || a != a ? a : b; }

static inline int64_t bit_width(int64_t x) { return x == 0 ? 0 : 64 - __builtin_clzll(x); }

static inline void atomic_min(uint64_t* least, uint64_t x) {
  uint64_t seen = __atomic_load_n(least, __ATOMIC_RELAXED);
  while (x < seen && !__atomic_compare_exchange_n(least, &seen, x, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}
