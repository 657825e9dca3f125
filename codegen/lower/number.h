// Values of the graph's element types in Scalar IR: how they are held, stored and cast.
#pragma once

#include "codegen/scalar/builder.h"
#include "ir/schedule.h"

namespace ingot::codegen {

using scalar::Builder;
using scalar::Expr;
using scalar::math;

// The processor that code is for, where that matters.
enum class Processor : uint8_t { Gpu, Cpu };

// A complex number has two parts and any other has one. f16 and bf16 are held as f32.
struct Number {
  DType dtype;
  std::vector<Expr> parts;

  Expr real() const { return parts[0]; }
  Expr imaginary() const { return parts[1]; }
};

inline int part_count(DType dtype) { return is_complex(dtype) ? 2 : 1; }
DType held_dtype(DType dtype);
// Of each part in memory: bool is a byte, and f16 and bf16 are their bits.
DType stored_dtype(DType dtype);

// A pure function of the CUDA prelude.
Expr prelude_call(const char* function, const std::vector<Expr>& arguments, DType result);

Number make_constant(Builder& builder, const Literal& value, DType dtype);
Expr from_memory(Expr stored, DType dtype, Processor processor);
Expr to_memory(Expr held, DType dtype, Processor processor);
// To what memory would keep of it.
Expr rounded(Expr held, DType dtype, Processor processor);
Number cast(const Number& x, DType dtype, Processor processor);
Number select(Expr condition, const Number& a, const Number& b);

}  // namespace ingot::codegen
