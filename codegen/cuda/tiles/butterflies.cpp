#include "codegen/cuda/tiles/butterflies.h"

#include <numbers>

namespace ingot::codegen::cuda {
namespace {

using scalar::Code;

bool is(Expr x, double number) { return x->code == Code::Constant && to_double(x->literal) == number; }
Expr like(Expr x, double number) { return x.builder().constant(number, x.dtype()); }

Expr negated(Expr x) { return x->code == Code::Constant ? like(x, 0 - to_double(x->literal)) : -x; }
Expr sum(Expr a, Expr b) { return is(a, 0) ? b : is(b, 0) ? a : a + b; }
Expr difference(Expr a, Expr b) { return is(b, 0) ? a : is(a, 0) ? negated(b) : a - b; }

// a * b + c
Expr fused(Expr a, Expr b, Expr c) {
  if (is(a, 0) || is(b, 0)) return c;
  if (is(b, 1)) return sum(c, a);
  if (is(b, -1)) return difference(c, a);
  return is(c, 0) ? a * b : math("fma", {a, b, c});
}

Expr fused(Expr a, double b, Expr c) { return fused(a, like(a, b), c); }
Complex fused(const Complex& a, double b, const Complex& c) { return {fused(a.re, b, c.re), fused(a.im, b, c.im)}; }

// a + w b and a - w b in six multiply-adds, with the larger part of w factored out.
std::pair<Complex, Complex> butterfly(const Complex& a, const Complex& b, std::complex<double> w) {
  const bool is_mostly_real = std::abs(w.real()) >= std::abs(w.imag());
  const double factor = is_mostly_real ? w.real() : w.imag();
  const double slope = (is_mostly_real ? w.imag() : w.real()) / factor;
  const Complex turned = is_mostly_real ? Complex{fused(b.im, -slope, b.re), fused(b.re, slope, b.im)}
                                        : Complex{fused(b.re, slope, negated(b.im)), fused(b.im, slope, b.re)};
  return {fused(turned, factor, a), fused(turned, -factor, a)};
}

// Bins k and n - k are made from the sums and differences of points j and n - j.
std::vector<Complex> odd_transform(const std::vector<Complex>& x) {
  const int64_t n = std::ssize(x);
  std::vector<Complex> bins(n, x[0]);
  for (int64_t j = 1; 2 * j < n; ++j) bins[0] = bins[0] + (x[j] + x[n - j]);
  for (int64_t k = 1; 2 * k < n; ++k) {
    Complex even = x[0];
    Complex odd{like(even.re, 0), like(even.re, 0)};
    for (int64_t j = 1; 2 * j < n; ++j) {
      const std::complex<double> w = root_of_unity(j * k, n);
      even = fused(x[j] + x[n - j], w.real(), even);
      odd = fused(x[j] - x[n - j], w.imag(), odd);
    }
    bins[k] = {difference(even.re, odd.im), sum(even.im, odd.re)};
    bins[n - k] = {sum(even.re, odd.im), difference(even.im, odd.re)};
  }
  return bins;
}

}  // namespace

Complex operator+(const Complex& a, const Complex& b) { return {sum(a.re, b.re), sum(a.im, b.im)}; }
Complex operator-(const Complex& a, const Complex& b) { return {difference(a.re, b.re), difference(a.im, b.im)}; }
Complex conjugate(const Complex& a) { return {a.re, negated(a.im)}; }

Complex operator*(const Complex& a, const Complex& b) {
  const Expr zero = like(a.re, 0);
  return {fused(a.re, b.re, fused(a.im, negated(b.im), zero)), fused(a.re, b.im, fused(a.im, b.re, zero))};
}

Complex operator*(const Complex& a, std::complex<double> b) {
  return a * Complex{like(a.re, b.real()), like(a.re, b.imag())};
}

std::complex<double> root_of_unity(int64_t k, int64_t n) {
  const int64_t quarters = (8 * (k % n) + n) / (2 * n);
  const long double angle = std::numbers::pi_v<long double> * static_cast<long double>(4 * (k % n) - quarters * n) /
                            static_cast<long double>(2 * n);
  std::complex<double> root(static_cast<double>(std::cos(angle)), 0 - static_cast<double>(std::sin(angle)));
  for (int64_t turn = 0; turn < quarters; ++turn) root = {root.imag(), 0 - root.real()};
  return root;
}

// Decimation in time, by the least factor.
std::vector<Complex> short_transform(const std::vector<Complex>& x) {
  const int64_t n = std::ssize(x);
  int64_t factor = 2;
  while (factor < n && n % factor != 0) ++factor;
  if (n % 2 == 1 && factor >= n) return odd_transform(x);
  const int64_t rest = n / factor;
  std::vector<std::vector<Complex>> parts(factor);
  for (int64_t j = 0; j < n; ++j) parts[j % factor].push_back(x[j]);
  for (std::vector<Complex>& part : parts) part = short_transform(part);

  std::vector<Complex> bins(n);
  for (int64_t k = 0; k < rest; ++k) {
    if (factor == 2) {
      std::tie(bins[k], bins[k + rest]) = butterfly(parts[0][k], parts[1][k], root_of_unity(k, n));
      continue;
    }
    std::vector<Complex> column(factor);
    for (int64_t j = 0; j < factor; ++j) column[j] = parts[j][k] * root_of_unity(j * k, n);
    column = odd_transform(column);
    for (int64_t j = 0; j < factor; ++j) bins[k + j * rest] = column[j];
  }
  return bins;
}

}  // namespace ingot::codegen::cuda
