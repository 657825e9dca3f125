// Short discrete Fourier transforms as straight-line code. Parts that are known to be zero cost nothing.
#pragma once

#include <complex>

#include "codegen/lower/number.h"

namespace ingot::codegen::cuda {

struct Complex {
  Expr re, im;
};

Complex operator+(const Complex& a, const Complex& b);
Complex operator-(const Complex& a, const Complex& b);
Complex operator*(const Complex& a, const Complex& b);
Complex operator*(const Complex& a, std::complex<double> b);
Complex conjugate(const Complex& a);

// exp(-2 pi i k / n), exact where it can be.
std::complex<double> root_of_unity(int64_t k, int64_t n);

// Forward, for any length.
std::vector<Complex> short_transform(const std::vector<Complex>& x);

}  // namespace ingot::codegen::cuda
