// Routines as library calls, with the views and copies around them that suit a library's habits.
#pragma once

#include "ir/graph.h"

namespace ingot {

class CallBuilder {
 public:
  // The results of a routine like `node` on these operands. They have no places yet.
  std::vector<Value> lower(Value node, const std::vector<Value>& operands);

  // A tensor that a step may overwrite.
  Value copy(Value x);

 private:
  Value transform(Op op, Value x, std::vector<int> axes, const Size& length);
  std::vector<Value> lu(Value a);
  Value lu_solve(Value factors, Value pivots, Value sides, RoutineOptions options);
  Value substitute(Value a, Value sides, RoutineOptions options);
  Value cholesky(Value a);
  std::vector<Value> qr(Value node, Value a);
  std::vector<Value> eigh(Value node, Value a);
  std::vector<Value> svd(Value node, Value a);

  int copies_ = 0;
};

// The library's function, or the family from which the runtime picks by size.
std::string call_name(Value call);

}  // namespace ingot
