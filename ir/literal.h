// Numbers and arrays whose values are known.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "ir/dtype.h"

namespace ingot {

// Holds every value of i64 and of u64.
__extension__ using Integer = __int128;

// A number of any element type: Integer for bool and the integers, double for the floats.
using Literal = std::variant<Integer, double, std::complex<double>>;

// The value after a cast: integers wrap, floats round to nearest, and a float out of an integer's range saturates.
Literal convert(const Literal& value, DType dtype);
std::complex<double> to_complex(const Literal& value);
inline double to_double(const Literal& value) { return to_complex(value).real(); }
// Unlike ==, tells the zeros apart and equates NaNs.
bool identical(const Literal& a, const Literal& b);

Integer lowest(DType integer_dtype);
Integer highest(DType integer_dtype);
inline bool fits(Integer value, DType dtype) { return lowest(dtype) <= value && value <= highest(dtype); }

std::string decimal(Integer value);
// Python source, with the fewest digits that give the value back in this type.
std::string spell(const Literal& value, DType dtype);

// A dense row-major array in this machine's byte order.
struct Array {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;

  static Array zeros(DType dtype, std::vector<int64_t> shape);
  int64_t count() const { return static_cast<int64_t>(bytes.size()) / byte_size(dtype); }
  Literal get(int64_t flat_index) const;
  // Converts the value to the array's type.
  void set(int64_t flat_index, const Literal& value);
  Array as(DType other) const;
};

}  // namespace ingot
