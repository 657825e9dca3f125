// Floats as NumPy 2 prints them, alone and lined up in an array.
#pragma once

#include <complex>
#include <string>
#include <vector>

#include "ir/dtype.h"

namespace ingot {

// `dtype` is a float or complex type that NumPy has.
std::string format_inexact_scalar(std::complex<double> value, DType dtype);

// Words of one width and one notation, with their points in one column.
std::vector<std::string> format_aligned_floats(const std::vector<double>& values, DType dtype, bool always_signed);

}  // namespace ingot
