#include "passes/fuse/batches.h"

#include <algorithm>

#include "ir/build.h"
#include "passes/fuse/capacity.h"
#include "passes/fuse/products.h"
#include "passes/fuse/settle.h"

namespace ingot {
namespace {

// Such matrices stay on chip, where they fuse with their neighbours.
bool is_small(Value matrices) {
  return std::ranges::all_of(std::span(matrices.shape()).last(2),
                             [](const Size& side) { return side.bounds().high <= capacity::largest_order; });
}

// The matrices of which x has copies along its last batch axis, or null.
Value without_copies(Value x) {
  if (x.op() != Op::Broadcast || x[0].rank() < 2) return {};
  Shape source = x[0].shape();
  if (source.size() > 2 && source.end()[-3] != 1) return {};
  if (source.size() > 2) source.erase(source.end() - 3);
  Shape shape = x.shape();
  shape.erase(shape.end() - 3);
  return broadcast(reshape(x[0], source), shape);
}

// Null, unless the vectors along the last batch axis can be the rows of a matrix.
Value with_vectors_as_rows(Value product) {
  if (product.rank() < 3 || product.shape().end()[-3] == 1 || !is_inexact(product.dtype())) return {};
  for (const int side : {0, 1}) {
    const Value vectors = product[side];
    const Value matrix = without_copies(product[1 - side]);
    if (product.shape().end()[side - 2] != 1 || product.shape().end()[-1 - side] == 1 || !matrix || is_small(matrix))
      continue;
    Shape rows = vectors.shape();
    rows.erase(rows.end() + side - 2);
    return reshape(matmul(reshape(vectors, rows), side == 0 ? matrix : swapped(matrix)), product.shape());
  }
  return {};
}

// Makes these batch axes the slower part of one of the matrices' axes.
Value merged_into(Value x, const std::vector<int>& batch_axes, int matrix_axis) {
  std::vector<int> order;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(batch_axes, axis) > 0) continue;
    shape.push_back(x.shape()[axis]);
    for (const int merged : axis == matrix_axis ? batch_axes : std::vector<int>()) {
      order.push_back(merged);
      shape.back() = shape.back() * x.shape()[merged];
    }
    order.push_back(axis);
  }
  return reshape(transpose(x, std::move(order)), std::move(shape));
}

// Null, unless a library can take the operands of the one product as they lie in memory.
Value sum_as_one_product(Value product, const std::vector<int>& axes) {
  const int rank = product.rank();
  if (axes.back() >= rank - 2 || !is_inexact(product.dtype()) || is_small(product)) return {};
  const Value a = merged_into(product[0], axes, rank - 1);
  const Value b = merged_into(product[1], axes, rank - 2);
  const auto needs_no_copy = [](Value merged, Value x) {
    return analyse_operand(merged).base == analyse_operand(x).base;
  };
  return needs_no_copy(a, product[0]) && needs_no_copy(b, product[1]) ? matmul(a, b) : Value();
}

// Whether the node adds up products that have no other use. Halves are added up in f32, and rounded once.
bool sums_products(Value node, const NodeMap<int>& uses) {
  const bool rounds = node.op() == Op::Cast && is_half(node.dtype());
  const Value sum = rounds ? node[0] : node;
  if (sum.op() != Op::Reduce || sum.attributes().combiner != Op::Add || sum.attributes().axes.empty()) return false;
  if (rounds && (sum[0].op() != Op::Cast || sum.dtype() != DType::F32 || uses[sum] > 1 || uses[sum[0]] > 1))
    return false;
  const Value product = rounds ? sum[0][0] : sum[0];
  return product.op() == Op::Matmul && product.dtype() == node.dtype() && uses[product] == 1;
}

}  // namespace

Function fold_batches(const Function& function) {
  const NodeMap<int> uses = count_uses(function);
  return rewrite(function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    const Value node = rebuild(graph, old, std::move(operands));
    Value folded;
    if (old.op() == Op::Matmul) {
      folded = with_vectors_as_rows(node);
    } else if (sums_products(old, uses)) {
      const Value sum = node.op() == Op::Cast ? node[0] : node;
      const Value product = node.op() == Op::Cast ? sum[0][0] : sum[0];
      if (product.op() == Op::Matmul) folded = sum_as_one_product(product, sum.attributes().axes);
    }
    return folded ? settle(folded, old.place()) : node;
  });
}

}  // namespace ingot
