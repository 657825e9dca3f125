// Numbers of any of the libraries' types, held on the host in the widest.
#pragma once

#include <complex>

#include "tests/runtime/support.h"

namespace ingot::testing {

using Number = std::complex<double>;
using Numbers = std::vector<Number>;

inline bool is_complex(int64_t dtype) { return dtype == c64 || dtype == c128; }
inline int64_t real_type(int64_t dtype) { return dtype == c64 ? f32 : dtype == c128 ? f64 : dtype; }
inline double tolerance(int64_t dtype) { return real_type(dtype) == f32 ? 1e-5 : 1e-13; }

// Parts lie between -1 and 1, and are exact in single precision.
Numbers random_numbers(int64_t count, int64_t dtype);
// In the 2-norm. The absolute error if `expected` is zero.
double relative_error(const Numbers& found, const Numbers& expected);

int64_t upload(Context& context, const Numbers& numbers, int64_t dtype);
Numbers download(Context& context, int64_t address, int64_t count, int64_t dtype);

}  // namespace ingot::testing
