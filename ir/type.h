// The types of graph values, and how operands of different types meet.
#pragma once

#include <span>
#include <string>

#include "ir/dtype.h"
#include "ir/op.h"
#include "ir/size.h"

namespace ingot {

// What a value is made from. Inserting casts turns everything into Data.
enum class Origin : uint8_t {
  Weak,   // a Python number: held in 64 bits, and takes the type that it meets
  Sizes,  // a tensor made only from sizes and Python numbers: promotes by its type, but is evaluated in 64 bits
  Data,
};

struct Type {
  DType dtype = DType::F32;
  Shape shape;
  Origin origin = Origin::Data;

  int rank() const { return static_cast<int>(shape.size()); }
  Size count() const { return product(shape); }
  // The type that holds the value.
  DType evaluated_dtype() const { return origin == Origin::Sizes && is_inexact(dtype) ? python_dtype(dtype) : dtype; }
  bool operator==(const Type&) const = default;
};

// As in a signature: f32[n, 3], f32[()], float.
std::string to_string(const Type& type);

// What a Python number of this type becomes when it meets nothing.
DType default_dtype(DType weak, DType default_float);

// The element type and origin in which `op` works on these operands. Throws if it cannot. The condition of a Where
// counts towards the origin alone.
Type working_type(Op op, std::span<const Type> operands, DType default_float);
DType result_dtype(Op op, DType working);

}  // namespace ingot
