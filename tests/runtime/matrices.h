// Batches of column-major matrices, to check factorisations with.
#pragma once

#include "tests/runtime/numbers.h"

namespace ingot::testing {

struct Matrices {
  using Element = std::function<Number(int64_t member, int64_t row, int64_t column)>;

  Matrices(int64_t batch, int64_t rows, int64_t columns, Numbers numbers);
  Matrices(int64_t batch, int64_t rows, int64_t columns, const Element& element);

  Number& operator()(int64_t member, int64_t row, int64_t column) {
    return numbers[(member * columns + column) * rows + row];
  }
  Number operator()(int64_t member, int64_t row, int64_t column) const {
    return numbers[(member * columns + column) * rows + row];
  }
  Matrices member(int64_t index) const;

  int64_t batch, rows, columns;
  Numbers numbers;
};

Matrices random_matrices(int64_t batch, int64_t rows, int64_t columns, int64_t dtype);
Matrices identity(int64_t batch, int64_t n);
// `values` has one column.
Matrices diagonal(const Matrices& values);

Matrices operator*(const Matrices& left, const Matrices& right);
Matrices operator*(double scale, Matrices matrices);
Matrices operator+(Matrices left, const Matrices& right);
// As INGOT_TRANSPOSED or INGOT_ADJOINT among the flags says.
Matrices transformed(const Matrices& matrices, int64_t flags);
inline Matrices adjoint(const Matrices& matrices) { return transformed(matrices, INGOT_ADJOINT); }
// Cropped, or padded with zeros.
Matrices resized(const Matrices& matrices, int64_t rows, int64_t columns);
// As INGOT_UPPER and INGOT_UNIT_DIAGONAL say, with `rest` in the other triangle.
Matrices triangle(const Matrices& matrices, int64_t flags, Number rest = 0);

// The largest of any member.
double relative_error(const Matrices& found, const Matrices& expected);

}  // namespace ingot::testing
