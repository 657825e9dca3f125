#include "ir/type.h"

#include <catch2/catch_test_macros.hpp>

#include "ir/diagnostic.h"

namespace ingot {
namespace {

using enum DType;

Type weak(DType dtype) { return {dtype, {}, Origin::Weak}; }
DType working(Op op, const std::vector<Type>& operands) { return working_type(op, operands, F32).dtype; }

TEST_CASE("promotion is NumPy's within a kind", "[type]") {
  CHECK(promote(I8, U8, F32) == I16);
  CHECK(promote(U32, I16, F32) == I64);
  CHECK(promote(U8, U32, F32) == U32);
  CHECK(promote(F16, F64, F32) == F64);
  CHECK(promote(C64, F64, F32) == C128);
}

TEST_CASE("integers never widen floats", "[type]") {
  CHECK(promote(I64, F16, F32) == F16);
  CHECK(promote(U64, C64, F32) == C64);
  CHECK(promote(U64, I8, F32) == F32);
  CHECK(promote(F16, BF16, F64) == F32);
}

TEST_CASE("promotion ignores order, and never lowers the kind", "[type]") {
  for (const DType a : all_dtypes()) {
    CHECK(promote(a, Bool, F32) == a);
    for (const DType b : all_dtypes()) {
      CHECK(promote(a, b, F32) == promote(b, a, F32));
      CHECK(kind_rank(promote(a, b, F32)) >= kind_rank(a));
    }
  }
}

TEST_CASE("a Python number takes the type that it meets", "[type]") {
  CHECK(working(Op::Add, {{F16}, weak(F64)}) == F16);
  CHECK(working(Op::Add, {{U8}, weak(I64)}) == U8);
  CHECK(working(Op::Add, {{I64}, weak(F64)}) == F32);
  CHECK(working(Op::Add, {{F32}, weak(C128)}) == C64);
  CHECK(working_type(Op::Divide, std::vector{weak(I64), weak(I64)}, F32) == weak(F64));
}

TEST_CASE("an op lifts or refuses the types that it cannot work in", "[type]") {
  CHECK(working(Op::Exp, {{I64}}) == F32);
  CHECK(working(Op::Where, {{F64}, {I8}, {I16}}) == I16);
  CHECK_THROWS_AS(working(Op::Less, {{C64}, {C64}}), Error);
  CHECK_THROWS_AS(working(Op::Subtract, {{Bool}, {Bool}}), Error);
  CHECK_THROWS_AS(working(Op::BitAnd, {{F32}, {I32}}), Error);
  CHECK(result_dtype(Op::Abs, C64) == F32);
}

}  // namespace
}  // namespace ingot
