// Complex arithmetic on pairs of floats. The inverse functions follow Kahan's "Branch Cuts for Complex Elementary
// Functions", so that the sign of a zero picks the side of a cut.
#include <limits>
#include <numbers>

#include "codegen/lower/arithmetic.h"

namespace ingot::codegen {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Complex {
  Expr x, y;
};

Expr of(const char* function, Expr x) { return math(function, {x}); }
Expr with_sign(Expr magnitude, Expr sign) { return math("copysign", {magnitude, sign}); }
Expr magnitude(Complex z) { return math("hypot", {z.x, z.y}); }
Expr is_zero(Complex z) { return equal(z.x, 0) & equal(z.y, 0); }
Complex choose(Expr condition, Complex a, Complex b) {
  return {select(condition, a.x, b.x), select(condition, a.y, b.y)};
}
Complex like(Complex z, double x) {
  return {z.x.builder().constant(x, z.x.dtype()), z.x.builder().constant(0.0, z.x.dtype())};
}
Complex scaled(Complex z, double factor) { return {z.x * factor, z.y * factor}; }
Complex times_i(Complex z) { return {-z.y, z.x}; }
Complex over_i(Complex z) { return {z.y, -z.x}; }
Complex multiply(Complex a, Complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

// A factor that is exactly zero wins over one that has overflowed.
Expr times_keeping_zero(Expr large, Expr small) {
  return select(equal(small, 0) & ~(of("fabs", large) < infinity), small, large * small);
}

// Smith's method, which squares nothing. As in NumPy, all divisions are the divisor's alone, so points can share them.
Complex divide(Complex a, Complex b) {
  const Expr is_flat = of("fabs", b.x) >= of("fabs", b.y);
  const Expr larger = select(is_flat, b.x, b.y);
  const Expr smaller = select(is_flat, b.y, b.x);
  const Expr ratio = select(equal(larger, 0), 0, smaller / larger);
  const Expr scale = select(equal(larger, 0), 0, larger + smaller * ratio);
  const Complex direction{select(is_flat, 1, ratio), -select(is_flat, ratio, 1)};
  const Complex turned = multiply(a, direction);
  // The reciprocal of a subnormal may overflow.
  const Expr is_tiny = of("fabs", scale) < (scale.dtype() == DType::F32 ? 0x1p-126 : 0x1p-1022);
  const Expr boost = select(is_tiny, 0x1p60, like(a, 1).x);
  const Expr reciprocal = 1 / (scale * boost);
  return {turned.x * reciprocal * boost, turned.y * reciprocal * boost};
}

Complex sign(Complex z) {
  const Expr length = magnitude(z);
  const auto direction = [](Expr part) {
    return with_sign(convert(equal(of("fabs", part), infinity), part.dtype()), part);
  };
  return choose(is_zero(z), like(z, 0),
                choose(equal(length, infinity), {direction(z.x), direction(z.y)}, {z.x / length, z.y / length}));
}

Complex square_root(Complex z) {
  // A quarter keeps the sum from overflowing, but would lose the bits of a subnormal.
  const Expr is_large = maximum(of("fabs", z.x), of("fabs", z.y)) > 1;
  const Expr scale = select(is_large, 0.25, like(z, 4).x);
  const Complex w{z.x * scale, z.y * scale};
  const Expr root = of("sqrt", (of("fabs", w.x) + magnitude(w)) * 0.5) * select(is_large, 2, like(z, 0.5).x);
  const Expr other = select(is_zero(z), 0, of("fabs", z.y) / (2 * root));
  const Complex finite = choose(z.x >= 0, {root, with_sign(other, z.y)}, {other, with_sign(root, z.y)});
  return choose(equal(of("fabs", z.y), infinity), {like(z, infinity).x, z.y}, finite);
}

// (f(x) cos y, g(x) sin y), for f and g that grow like exp(|x|). Where they are about to overflow and the products need
// not, a factor e is held back.
Complex growing(const char* f, const char* g, Complex z, Expr reach) {
  const Complex turn{of("cos", z.y), of("sin", z.y)};
  const Expr is_far = reach > (z.x.dtype() == DType::F32 ? 80 : 700);
  const Expr x = select(is_far, z.x - with_sign(like(z, 1).x, z.x), z.x);
  const Expr rest = select(is_far, std::numbers::e, like(z, 1).x);
  return {of(f, x) * turn.x * rest, times_keeping_zero(of(g, x), turn.y) * rest};
}

Complex exponential(Complex z) { return growing("exp", "exp", z, z.x); }

Complex exponential_minus_one(Complex z) {
  const Expr half_sine = of("sin", z.y * 0.5);
  return {of("expm1", z.x) * of("cos", z.y) - 2 * half_sine * half_sine, exponential(z).y};
}

// `excess` is |z|^2 - 1, which near the unit circle has the digits that |z| has lost.
Complex logarithm(Complex z, Expr excess) {
  // Halving keeps the magnitude of a huge z finite.
  const Expr is_huge = excess > 1e30;
  const Expr plain =
      of("log", magnitude(choose(is_huge, scaled(z, 0.5), z))) + select(is_huge, std::numbers::ln2, like(z, 0).x);
  return {select(of("fabs", excess) < 0.5, of("log1p", excess) * 0.5, plain), math("atan2", {z.y, z.x})};
}

Complex logarithm(Complex z) {
  const Expr larger = maximum(of("fabs", z.x), of("fabs", z.y));
  const Expr smaller = minimum(of("fabs", z.x), of("fabs", z.y));
  return logarithm(z, (larger - 1) * (larger + 1) + smaller * smaller);
}

Complex logarithm_of_one_plus(Complex z) { return logarithm({1 + z.x, z.y}, z.x * (2 + z.x) + z.y * z.y); }

Complex power(Complex a, Complex b) {
  const Complex of_zero = choose(b.x > 0, like(a, 0), scaled(like(a, 0), infinity));
  return choose(is_zero(b), like(a, 1), choose(is_zero(a), of_zero, exponential(multiply(b, logarithm(a)))));
}

Complex hyperbolic_sine(Complex z) { return growing("sinh", "cosh", z, of("fabs", z.x)); }
Complex hyperbolic_cosine(Complex z) { return growing("cosh", "sinh", z, of("fabs", z.x)); }

Complex hyperbolic_tangent(Complex z) {
  const Expr t = of("tan", z.y);
  const Expr s = of("sinh", z.x);
  const Expr beta = 1 + t * t;
  const Expr denominator = 1 + beta * s * s;
  // Far out, s * s would overflow.
  const Complex far{with_sign(like(z, 1).x, z.x), 4 * (t / beta) * of("exp", -2 * of("fabs", z.x))};
  return choose(of("fabs", z.x) > 20, far, {beta * of("sqrt", 1 + s * s) * s / denominator, t / denominator});
}

Complex arc_sine(Complex z) {
  const Complex below = square_root({1 - z.x, -z.y});
  const Complex above = square_root({1 + z.x, z.y});
  return {math("atan2", {z.x, below.x * above.x - below.y * above.y}),
          of("asinh", below.x * above.y - below.y * above.x)};
}

Complex arc_cosine(Complex z) {
  const Complex below = square_root({1 - z.x, -z.y});
  const Complex above = square_root({1 + z.x, z.y});
  return {2 * math("atan2", {below.x, above.x}), of("asinh", above.x * below.y - above.y * below.x)};
}

Complex area_cosine(Complex z) {
  const Complex below = square_root({z.x - 1, z.y});
  const Complex above = square_root({z.x + 1, z.y});
  return {of("asinh", below.x * above.x + below.y * above.y), 2 * math("atan2", {below.y, above.x})};
}

Complex area_tangent(Complex z) {
  const Expr x = of("fabs", z.x);
  const Expr distance = magnitude({1 - x, z.y});
  const Expr real = of("log1p", 4 * (x / distance) / distance) * 0.25;
  return {with_sign(real, z.x), math("atan2", {z.y, ((1 - x) * (1 + x) - z.y * z.y) * 0.5}) * 0.5};
}

Complex apply(Op op, Complex a, Complex b) {
  switch (op) {
    case Op::Add: return {a.x + b.x, a.y + b.y};
    case Op::Subtract: return {a.x - b.x, a.y - b.y};
    case Op::Multiply: return multiply(a, b);
    case Op::Divide: return divide(a, b);
    case Op::Power: return power(a, b);
    case Op::Negative: return {-a.x, -a.y};
    case Op::Conjugate: return {a.x, -a.y};
    case Op::Sign: return sign(a);
    case Op::Rint: return {of("rint", a.x), of("rint", a.y)};
    case Op::Sqrt: return square_root(a);
    case Op::Exp: return exponential(a);
    case Op::Exp2: return exponential(scaled(a, std::numbers::ln2));
    case Op::Expm1: return exponential_minus_one(a);
    case Op::Log: return logarithm(a);
    case Op::Log2: return scaled(logarithm(a), std::numbers::log2e);
    case Op::Log10: return scaled(logarithm(a), std::numbers::log10e);
    case Op::Log1p: return logarithm_of_one_plus(a);
    case Op::Sinh: return hyperbolic_sine(a);
    case Op::Cosh: return hyperbolic_cosine(a);
    case Op::Tanh: return hyperbolic_tangent(a);
    case Op::Sin: return over_i(hyperbolic_sine(times_i(a)));
    case Op::Cos: return hyperbolic_cosine(times_i(a));
    case Op::Tan: return over_i(hyperbolic_tangent(times_i(a)));
    case Op::Asin: return arc_sine(a);
    case Op::Acos: return arc_cosine(a);
    case Op::Atan: return over_i(area_tangent(times_i(a)));
    case Op::Asinh: return times_i(arc_sine(over_i(a)));
    case Op::Acosh: return area_cosine(a);
    case Op::Atanh: return area_tangent(a);
    default: bug("'{}' cannot be lowered for complex numbers", op);
  }
}

}  // namespace

Number lower_complex(Op op, DType dtype, std::span<const Number> operands) {
  const Complex a{operands.front().real(), operands.front().imaginary()};
  const Complex b{operands.back().real(), operands.back().imaginary()};
  switch (op) {
    case Op::Real: return {dtype, {a.x}};
    case Op::Imag: return {dtype, {a.y}};
    case Op::Abs: return {dtype, {magnitude(a)}};
    case Op::Equal: return {dtype, {equal(a.x, b.x) & equal(a.y, b.y)}};
    case Op::NotEqual: return {dtype, {not_equal(a.x, b.x) | not_equal(a.y, b.y)}};
    default: {
      const Complex result = apply(op, a, b);
      return {dtype, {result.x, result.y}};
    }
  }
}

}  // namespace ingot::codegen
