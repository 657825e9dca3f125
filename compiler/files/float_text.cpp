#include "compiler/files/float_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>

#include "ir/diagnostic.h"
#include "ir/literal.h"

namespace ingot {
namespace {

constexpr size_t max_array_decimals = 8;
constexpr double smallest_positional = 1e-4;
constexpr double widest_positional_ratio = 1000;

// Magnitudes from here on are written with an exponent. `for_f64` differs between scalars and arrays.
double positional_limit(DType dtype, double for_f64) {
  return dtype == DType::F16 ? 1e3 : dtype == DType::F32 ? 1e6 : for_f64;
}

double round_to(double value, DType dtype) { return to_double(convert(value, dtype)); }

double parse(std::string_view digits) {
  double value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

// A finite magnitude, as `whole.fraction` or `whole.fraction e exponent`.
struct Digits {
  explicit Digits(std::string_view spelt) {
    const std::string_view mantissa = spelt.substr(0, spelt.find('e'));
    whole = mantissa.substr(0, mantissa.find('.'));
    if (whole.size() < mantissa.size()) fraction = mantissa.substr(whole.size() + 1);
    if (mantissa.size() < spelt.size()) exponent = spelt.substr(mantissa.size() + 1);
  }

  std::string whole, fraction;
  std::string exponent;  // a sign and at least two digits
};

// The double whose shortest decimal is also the shortest that identifies the magnitude in its own type.
double shortest_equivalent(double magnitude, DType dtype) {
  if (dtype == DType::F64) return magnitude;
  if (dtype == DType::F32) return parse(text("{}", static_cast<float>(magnitude)));
  for (int decimals = 0;; ++decimals) {
    const std::string nearest = text("{:.{}e}", magnitude, decimals);
    if (round_to(parse(nearest), dtype) == magnitude) return parse(nearest);
    // A power of two has more room above it than below.
    const double step = std::pow(10.0, std::stoi(Digits(nearest).exponent) - decimals);
    const double above = parse(text("{:.{}e}", parse(nearest) + step, decimals));
    if (round_to(above, dtype) == magnitude) return above;
  }
}

Digits shortest_digits(double magnitude, DType dtype, bool scientific) {
  char buffer[64];
  const auto notation = scientific ? std::chars_format::scientific : std::chars_format::fixed;
  return Digits({buffer, std::to_chars(buffer, std::end(buffer), shortest_equivalent(magnitude, dtype), notation).ptr});
}

Digits rounded_digits(double magnitude, size_t decimals, bool scientific) {
  return Digits(scientific ? text("{:.{}e}", magnitude, decimals) : text("{:.{}f}", magnitude, decimals));
}

Digits array_digits(double magnitude, DType dtype, bool scientific) {
  Digits digits = shortest_digits(magnitude, dtype, scientific);
  if (digits.fraction.size() > max_array_decimals) digits = rounded_digits(magnitude, max_array_decimals, scientific);
  digits.fraction.erase(digits.fraction.find_last_not_of('0') + 1);
  return digits;
}

std::string sign(double value, bool always_signed) {
  if (std::signbit(value) && !std::isnan(value)) return "-";
  return always_signed ? "+" : "";
}

std::string non_finite(double value, bool always_signed) {
  return sign(value, always_signed) + (std::isnan(value) ? "nan" : "inf");
}

std::string scalar(double value, DType dtype, bool always_signed) {
  if (!std::isfinite(value)) return non_finite(value, always_signed);
  const double magnitude = std::abs(value);
  const bool scientific =
      magnitude != 0 && (magnitude < smallest_positional || magnitude >= positional_limit(dtype, 1e16));
  const auto [whole, fraction, exponent] = shortest_digits(magnitude, dtype, scientific);
  return sign(value, always_signed) + whole + (fraction.empty() ? "" : "." + fraction) +
         (scientific ? "e" + exponent : "");
}

bool needs_exponents(const std::vector<double>& values, DType dtype) {
  double least = INFINITY;
  double greatest = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    least = std::min(least, std::abs(value));
    greatest = std::max(greatest, std::abs(value));
  }
  return greatest >= positional_limit(dtype, 1e8) || least < round_to(smallest_positional, dtype) ||
         round_to(greatest / least, dtype) > widest_positional_ratio;
}

}  // namespace

std::string format_inexact_scalar(std::complex<double> value, DType dtype) {
  const DType part = real_dtype(dtype);
  const std::string real = scalar(value.real(), part, false);
  if (is_float(dtype)) return real.find_first_not_of("-0123456789") == std::string::npos ? real + ".0" : real;
  if (real == "0") return scalar(value.imag(), part, false) + 'j';
  return text("({}{}j)", real, scalar(value.imag(), part, true));
}

std::vector<std::string> format_aligned_floats(const std::vector<double>& values, DType dtype, bool always_signed) {
  const bool scientific = needs_exponents(values, dtype);
  size_t decimals = 0;
  size_t exponent_width = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    const Digits digits = array_digits(std::abs(value), dtype, scientific);
    decimals = std::max(decimals, digits.fraction.size());
    exponent_width = std::max(exponent_width, digits.exponent.size());
  }

  const auto spell_finite = [&](double value) {
    Digits digits = array_digits(std::abs(value), dtype, scientific);
    if (!scientific) return text("{}{}.{:<{}}", sign(value, always_signed), digits.whole, digits.fraction, decimals);
    // A short mantissa is filled with the value's true digits, not with zeros.
    if (digits.fraction.size() < decimals) digits = rounded_digits(std::abs(value), decimals, scientific);
    return text("{}{}.{}e{}{:0>{}}", sign(value, always_signed), digits.whole, digits.fraction, digits.exponent.front(),
                digits.exponent.substr(1), exponent_width - 1);
  };

  std::vector<std::string> words;
  size_t width = 0;
  for (const double value : values) {
    words.push_back(std::isfinite(value) ? spell_finite(value) : non_finite(value, always_signed));
    width = std::max(width, words.back().size());
  }
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

}  // namespace ingot
