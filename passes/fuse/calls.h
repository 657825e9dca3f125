// Routines as library calls, with the views and copies around them that suit a library's habits.
#pragma once

#include "ir/graph.h"

namespace ingot {

// What keeps a routine out of generated code.
struct Obstacle {
  enum class Kind : uint8_t {
    HostTransform,
    HostMisfit,
    FewOnHost,
    Unoptimised,
    NoGenerator,
    Symbolic,
    LargeFactor,
    NotSquare,
    Misfit,
    ManySides,
    LongColumns
  };
  Kind kind = Kind::NoGenerator;
  Size size;  // that is at fault; of several symbolic ones, their product
};

// A Call keeps it in its attributes `parameter` and `size`.
Obstacle obstacle_of(Value call);

class CallBuilder {
 public:
  // The results of a routine like `node` on these operands. They have no places yet.
  std::vector<Value> lower(Value node, const std::vector<Value>& operands, const Obstacle& obstacle);

  // A tensor that a step may overwrite.
  Value copy(Value x);

 private:
  Value add_call(std::vector<Value> operands, Type type, Attributes attributes) const;
  // `operands[0]` holds the matrices that the routine works on.
  Value lapack(Routine routine, std::vector<Value> operands, RoutineOptions options, std::vector<Type> parts = {},
               std::vector<Size> sizes = {}) const;
  Value argsort(Value node, Value keys) const;
  Value transform(Op op, Value x, std::vector<int> axes, const Size& length);
  std::vector<Value> lu(Value a);
  Value lu_solve(Value factors, Value pivots, Value sides, RoutineOptions options);
  Value substitute(Value a, Value sides, RoutineOptions options);
  Value cholesky(Value a);
  std::vector<Value> qr(Value node, Value a);
  std::vector<Value> eigh(Value node, Value a);
  std::vector<Value> svd(Value node, Value a);

  int copies_ = 0;
  Obstacle obstacle_;  // of the routine that is being lowered
};

// The classic name of the library's routine. The runtime may call a newer form of it, or pick one by size.
std::string call_name(Value call);

}  // namespace ingot
