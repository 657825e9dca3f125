#include "ir/fold.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "ir/type.h"

namespace ingot {
namespace {

using enum DType;

std::string folded(Op op, DType dtype, const std::vector<double>& numbers) {
  std::vector<Literal> operands;
  operands.reserve(numbers.size());
  for (const double number : numbers) operands.push_back(convert(number, dtype));
  const std::optional<Literal> result = fold(op, dtype, operands);
  return result ? spell(*result, result_dtype(op, dtype)) : "left alone";
}

TEST_CASE("integers fold as NumPy computes them", "[fold]") {
  CHECK(folded(Op::Add, I8, {127, 1}) == "-128");
  CHECK(folded(Op::Multiply, U64, {0x1p64, 0x1p64}) == "1");
  CHECK(folded(Op::FloorDivide, I32, {-7, 2}) == "-4");
  CHECK(folded(Op::FloorDivide, I8, {-128, -1}) == "-128");
  CHECK(folded(Op::FloorDivide, I32, {1, 0}) == "0");
  CHECK(folded(Op::Remainder, I32, {7, -2}) == "-1");
  CHECK(folded(Op::ShiftLeft, I32, {1, 32}) == "0");
  CHECK(folded(Op::ShiftRight, I32, {-5, 99}) == "-1");
  CHECK(folded(Op::Invert, U8, {1}) == "254");
  CHECK(folded(Op::Invert, Bool, {1}) == "False");
  CHECK(folded(Op::Add, Bool, {1, 1}) == "True");
}

TEST_CASE("floats fold in their own precision, with NaN and signed zeros", "[fold]") {
  CHECK(folded(Op::Add, F32, {1, 0x1p-24}) == "1.0");
  CHECK(folded(Op::Divide, F32, {-1, 0}) == "-np.inf");
  CHECK(folded(Op::Maximum, F32, {1, NAN}) == "np.nan");
  CHECK(folded(Op::Minimum, F32, {NAN, 1}) == "np.nan");
  CHECK(folded(Op::Equal, F64, {NAN, NAN}) == "False");
  CHECK(folded(Op::Remainder, F64, {4, -2}) == "-0.0");
  CHECK(folded(Op::FloorDivide, F64, {1, 0.1}) == "9.0");
  CHECK(folded(Op::Sqrt, F32, {2}) == "1.4142135");
}

TEST_CASE("half precision folds only where nothing is rounded", "[fold]") {
  CHECK(folded(Op::Add, F16, {1, 2}) == "3.0");
  CHECK(folded(Op::Multiply, F16, {300, 300}) == "left alone");
}

TEST_CASE("complex numbers fold", "[fold]") {
  const std::vector<Literal> operands{std::complex(3.0, 4.0), std::complex(0.0, 1.0)};
  CHECK(spell(fold(Op::Multiply, C64, operands).value(), C64) == "complex(-4.0, 3.0)");
  CHECK(spell(fold(Op::Abs, C64, std::span(operands).first(1)).value(), F32) == "5.0");
}

TEST_CASE("a combiner's identity changes nothing", "[fold]") {
  for (const DType dtype : all_dtypes()) {
    for (const Op combiner : {Op::Add, Op::Multiply, Op::Maximum, Op::Minimum}) {
      if (is_complex(dtype) && combiner != Op::Add && combiner != Op::Multiply) continue;
      const Literal value = convert(Integer{-3}, dtype);
      CHECK(identical(fold(combiner, dtype, std::vector{identity_of(combiner, dtype), value}).value(), value));
    }
  }
}

}  // namespace
}  // namespace ingot
