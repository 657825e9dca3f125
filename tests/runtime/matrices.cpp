#include "tests/runtime/matrices.h"

namespace ingot::testing {

Matrices::Matrices(int64_t batch, int64_t rows, int64_t columns, Numbers numbers)
    : batch(batch), rows(rows), columns(columns), numbers(std::move(numbers)) {}

Matrices::Matrices(int64_t batch, int64_t rows, int64_t columns, const Element& element)
    : Matrices(batch, rows, columns, Numbers(batch * rows * columns)) {
  for (int64_t i = 0; i < std::ssize(numbers); ++i)
    numbers[i] = element(i / rows / columns, i % rows, i / rows % columns);
}

Matrices Matrices::member(int64_t index) const {
  const auto first = numbers.begin() + index * rows * columns;
  return {1, rows, columns, Numbers(first, first + rows * columns)};
}

Matrices random_matrices(int64_t batch, int64_t rows, int64_t columns, int64_t dtype) {
  return {batch, rows, columns, random_numbers(batch * rows * columns, dtype)};
}

Matrices identity(int64_t batch, int64_t n) { return diagonal({batch, n, 1, Numbers(batch * n, 1)}); }

Matrices diagonal(const Matrices& values) {
  return {values.batch, values.rows, values.rows,
          [&](int64_t b, int64_t i, int64_t j) { return i == j ? values(b, i, 0) : 0; }};
}

Matrices operator*(const Matrices& left, const Matrices& right) {
  return {left.batch, left.rows, right.columns, [&](int64_t b, int64_t i, int64_t j) {
            Number sum = 0;
            for (int64_t k = 0; k < left.columns; ++k) sum += left(b, i, k) * right(b, k, j);
            return sum;
          }};
}

Matrices operator*(double scale, Matrices matrices) {
  for (Number& number : matrices.numbers) number *= scale;
  return matrices;
}

Matrices operator+(Matrices left, const Matrices& right) {
  for (size_t i = 0; i < left.numbers.size(); ++i) left.numbers[i] += right.numbers[i];
  return left;
}

Matrices transformed(const Matrices& x, int64_t flags) {
  if (!(flags & (INGOT_TRANSPOSED | INGOT_ADJOINT))) return x;
  return {x.batch, x.columns, x.rows,
          [&](int64_t b, int64_t i, int64_t j) { return flags & INGOT_ADJOINT ? std::conj(x(b, j, i)) : x(b, j, i); }};
}

Matrices resized(const Matrices& x, int64_t rows, int64_t columns) {
  return {x.batch, rows, columns,
          [&](int64_t b, int64_t i, int64_t j) { return i < x.rows && j < x.columns ? x(b, i, j) : 0; }};
}

Matrices triangle(const Matrices& x, int64_t flags, Number rest) {
  return {x.batch, x.rows, x.columns, [&](int64_t b, int64_t i, int64_t j) {
            if (i == j) return flags & INGOT_UNIT_DIAGONAL ? 1 : x(b, i, j);
            return (flags & INGOT_UPPER ? i < j : i > j) ? x(b, i, j) : rest;
          }};
}

double relative_error(const Matrices& found, const Matrices& expected) {
  double largest = 0;
  for (int64_t b = 0; b < expected.batch && !std::isnan(largest); ++b)
    largest = std::max(relative_error(found.member(b).numbers, expected.member(b).numbers), largest);
  return largest;
}

}  // namespace ingot::testing
