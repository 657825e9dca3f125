// Which matrix products go to a library, and what that call can absorb.
#pragma once

#include "passes/pipeline.h"

namespace ingot {

// Leaves as Matmul nodes only what a BLAS should do, with scalar factors and transposes of the result folded in. The
// other products become SmallMatmuls or sums, which fuse.
Function prepare_products(const Function& function, const PassOptions& options);

// A product's operand as a view of the deepest node beneath it that a BLAS can read it from.
struct ProductOperand {
  Value base;
  BufferView view;             // its buffer is left for the caller
  std::vector<Value> between;  // the views and conjugates that cost nothing
};
ProductOperand analyse_operand(Value operand);

// The classic name of what the runtime asks of the library.
std::string routine_name(Value product);

}  // namespace ingot
