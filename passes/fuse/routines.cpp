#include "passes/fuse/routines.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "ir/build.h"
#include "ir/gpu.h"
#include "ir/region.h"
#include "passes/fuse/calls.h"
#include "passes/fuse/capacity.h"
#include "passes/fuse/settle.h"

namespace ingot {
namespace {

using Why = Obstacle::Kind;

// For a triangle. A solve by LU factors also saves the library's pass over its pivots.
constexpr int64_t few_sides = 4;

bool has_small_factors(int64_t n) {
  for (const int64_t prime : {2, 3, 5, 7})
    while (n % prime == 0) n /= prime;
  return n == 1;
}

Value signal_of(Value transform) { return transform.op() == Op::Irfft ? transform : transform[0]; }

// Of each point of the signal. Only an even number of reals can pair up.
DType working_dtype(Value transform, int axis) {
  const Value signal = signal_of(transform);
  const bool is_halved = axis == transform.attributes().axes.back() && remainder(signal.shape()[axis], 2) == 0;
  return is_halved ? signal.dtype() : complex_dtype(signal.dtype());
}

// The product of those that are not constant.
Size symbolic_part(Shape sizes) {
  std::erase_if(sizes, [](const Size& size) { return size.constant().has_value(); });
  return product(sizes);
}

std::optional<Obstacle> obstacle_to_transform(Value node) {
  Shape lengths;
  for (const int axis : node.attributes().axes) {
    const Size& length = lengths.emplace_back(signal_of(node).shape()[axis]);
    if (!length.constant()) continue;
    if (*length.constant() > 0 && !has_small_factors(*length.constant())) return Obstacle{Why::LargeFactor, length};
    const DType held = working_dtype(node, axis);
    const Size after = product(std::span(node.shape()).subspan(axis + 1));
    // Columns are read so many side by side, to use whole sectors of memory.
    const int64_t side_by_side = std::min<int64_t>(after.bounds().high, sector_bytes / byte_size(held));
    if (!capacity::fits(Shape{length, side_by_side}, held, capacity::largest_tile))
      return Obstacle{Why::Misfit, length};
  }
  if (const Size unknown = symbolic_part(lengths); unknown != 1) return Obstacle{Why::Symbolic, unknown};
  return std::nullopt;
}

// Columns so long that a block has few of them. It loses to the library where it writes halves of sectors at the
// library's best lengths, or where doubles of odd length overfill its registers.
std::optional<Obstacle> obstacle_if_alone(Value node) {
  for (const int axis : node.attributes().axes) {
    const Size& length = signal_of(node).shape()[axis];
    const DType held = working_dtype(node, axis);
    const Size after = product(std::span(node.shape()).subspan(axis + 1));
    const int64_t in_sector = sector_bytes / byte_size(held);
    if (after.bounds().high <= in_sector || capacity::fits(Shape{length, 2 * in_sector}, held, capacity::largest_tile))
      continue;
    const bool straddles = after.constant().value_or(0) % in_sector != 0 &&
                           std::has_single_bit(static_cast<uint64_t>(length.constant().value_or(0)));
    const bool overfills =
        axis == node.attributes().axes.back() && signal_of(node).dtype() == DType::F64 && held == DType::C128;
    if (straddles || overfills) return Obstacle{Why::LongColumns, length};
  }
  return std::nullopt;
}

std::optional<Obstacle> obstacle_to_packs(Value node) {
  const Size& order = node.shape().end()[-2];
  const Size& sides = node.shape().back();
  if (!capacity::may_fill_a_pack(node[0])) return Obstacle{Why::FewOnHost};
  if (!sides.constant()) return Obstacle{Why::Symbolic, sides};
  const auto fits = [&](const Size& columns) {
    return columns.bounds().high <= capacity::largest_packed_order &&
           capacity::fits(Shape{order, columns}, node.dtype(), capacity::largest_packed_matrix);
  };
  return fits(order) && fits(sides) ? std::nullopt : std::optional(Obstacle{Why::HostMisfit});
}

std::optional<Obstacle> obstacle_to_factorisation(Value node) {
  const Shape matrix(node[0].shape().end() - 2, node[0].shape().end());
  if (const Size unknown = symbolic_part(matrix); unknown != 1) return Obstacle{Why::Symbolic, unknown};
  if (matrix[0] != matrix[1]) return Obstacle{Why::NotSquare};
  if (node.place() == Place::Host) return obstacle_to_packs(node);
  if (!capacity::fits(matrix, node.dtype(), capacity::largest_matrix) ||
      *matrix[0].constant() > capacity::largest_order)
    return Obstacle{Why::Misfit, matrix[0]};
  const Size& sides = node.shape().back();
  if (node->operands.size() > 1 && !capacity::fits(matrix, node.dtype(), capacity::light_matrix) &&
      sides.bounds().high > (node.op() == Op::LuSolve ? capacity::largest_order : few_sides))
    return Obstacle{Why::ManySides, sides};
  return std::nullopt;
}

// Nothing, if a kernel can do the routine on chip.
std::optional<Obstacle> find_obstacle(Value node, const PassOptions& options) {
  if (node.op() == Op::Qr || node.op() == Op::Eigh || node.op() == Op::Svd || node.op() == Op::Argsort)
    return Obstacle{Why::NoGenerator};
  if (node.place() == Place::Host && is_transform(node.op())) return Obstacle{Why::HostTransform};
  if (!options.optimize) return Obstacle{Why::Unoptimised};
  return is_transform(node.op()) ? obstacle_to_transform(node) : obstacle_to_factorisation(node);
}

// An inverse takes the axes in the opposite order, so that it starts along the axis where a forward transform ends.
Value axis_by_axis(Value node, Value x) {
  const bool is_inverse = node.op() == Op::Ifft || node.op() == Op::Irfft;
  std::vector<int> axes = node.attributes().axes;
  const int halved = axes.back();
  std::sort(axes.begin(), axes.end() - (node.dtype() == x.dtype() ? 0 : 1));
  if (!is_inverse) std::ranges::reverse(axes);
  for (const int axis : axes)
    x = transform(axis == halved ? node.op() : is_inverse ? Op::Ifft : Op::Fft, x, {axis}, node.shape()[axis]);
  return x;
}

// Where there are many right-hand sides, each is a member of the batch.
Value column_by_column(Value node, std::vector<Value> operands) {
  const auto batch_rank = static_cast<size_t>(node.rank() - 2);
  const Size columns = node.shape().back();
  for (Value& matrix : std::span(operands).first(operands.size() - 1)) {
    Shape shape = matrix.shape();
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(batch_rank), 1);
    matrix = reshape(matrix, shape);
    shape[batch_rank] = columns;
    matrix = broadcast(matrix, shape);
  }
  const Shape transposed = swap_last_axes(operands.back()).shape();
  Shape vectors = transposed;
  vectors.emplace_back(1);
  operands.back() = reshape(swapped(operands.back()), vectors);
  return swap_last_axes(reshape(solve(node.op(), std::move(operands), node.attributes().options), transposed));
}

// Whether they come from a factorisation of matrices of the order that they are used for.
bool are_own_pivots(Value pivots) {
  Value source = pivots;
  while (kind(source.op()) == OpKind::View) source = source[0];
  return source.op() == Op::Part && source[0].shape().end()[-2] == pivots.shape().back();
}

// Other pivots must not lead outside the matrix.
Value within_matrix(Value pivots) {
  const Value last = cast(size_value(pivots.graph(), pivots.shape().back() - 1, Origin::Data), pivots.dtype());
  return elementwise(Op::Minimum, {elementwise(Op::Maximum, {pivots, constant_like(pivots, Integer{0})}), last});
}

bool is_real_number(Value scalar) {
  if (scalar.op() == Op::Constant) return to_complex(scalar.attributes().literal).imag() == 0;
  return !is_complex((scalar.op() == Op::Cast ? scalar[0] : scalar).dtype());
}

// A generated transform that `x` is an elementwise function of, perhaps rolled, or null.
Value transform_beneath(Value x, int depth = 0) {
  constexpr int deepest = 8;
  if (is_transform(x.op())) return x;
  if ((kind(x.op()) != OpKind::Elementwise && x.op() != Op::Roll) || depth == deepest) return {};
  for (const Value operand : x->operands)
    if (const Value found = transform_beneath(operand, depth + 1)) return found;
  return {};
}

// The transform's kernel can reduce along its own axis, which leaves little for the next.
Value reduce_signals_first(Value reduction) {
  const Value source = transform_beneath(reduction[0]);
  std::vector<int> axes = reduction.attributes().axes;
  if (!source || axes.size() < 2 || is_half(reduction.dtype())) return reduction;
  const int own = source.attributes().axes[0];
  if (std::erase(axes, own) == 0) return reduction;
  for (int& axis : axes) axis -= axis > own ? 1 : 0;
  const Op combiner = reduction.attributes().combiner;
  return reduce(Op::Reduce, combiner, reduce(Op::Reduce, combiner, reduction[0], {own}), std::move(axes));
}

class Preparation {
 public:
  Preparation(const Function& function, const PassOptions& options)
      : function_(function), options_(options), uses_(count_uses(function)) {}

  Value visit(Graph& graph, Value old, std::vector<Value> operands) {
    // A region works in place on what it carries, and finds all but its scalars in memory.
    for (size_t i = 0; i < operands.size() && old.op() == Op::Region; ++i) {
      const Parameter& parameter = region_of(old).body.function.parameters[i];
      if (parameter.access == Access::InOut || (!parameter.is_scalar() && operands[i].place() == Place::Immediate))
        operands[i] = settle(calls_.copy(operands[i]), old.place());
    }
    if (old.op() == Op::Part && old[0].op() != Op::Region) return results_.at(old[0])[old.attributes().parameter];
    if (kind(old.op()) == OpKind::Routine) {
      if (old.op() == Op::LuSolve && !are_own_pivots(old[1]))
        operands[1] = settle(within_matrix(operands[1]), old.place());
      std::optional<Obstacle> obstacle = find_obstacle(old, options_);
      if (!obstacle && is_lone_transform(old)) obstacle = obstacle_if_alone(old);
      std::vector<Value>& results = results_[old] =
          obstacle ? calls_.lower(old, operands, *obstacle) : generate(graph, old, operands);
      for (Value& result : results) result = settle(result, old.place());
      inputs_[old] = operands[0];
      return results[0];
    }
    if (old.op() == Op::Multiply && is_worth_scaling_first(old[0], old[1])) {
      const Value input = inputs_.at(old[0]);
      const Value scaled = input * cast(operands[1], input.dtype());
      graph.move_to(old[0]->location);
      return settle(calls_.lower(old[0], {scaled}, find_obstacle(old[0], options_).value())[0], old.place());
    }
    if (old.op() == Op::Scatter) return prepare_scatter(old, std::move(operands));
    if (old.op() == Op::Reshape && old[0].op() == Op::Scatter && operands[0].op() == Op::Reshape)
      return settle(reshape(operands[0][0], old.shape()), old.place());
    const Value node = rebuild(graph, old, std::move(operands));
    return old.op() == Op::Reduce ? settle(reduce_signals_first(node), old.place()) : node;
  }

 private:
  // It works on a copy. That has the shape of the buffer that it copies, which may then take its place.
  Value prepare_scatter(Value old, std::vector<Value> operands) {
    Value& target = operands[0];
    if (target.op() == Op::Reshape && (target[0].op() == Op::Parameter || target[0].op() == Op::Scatter))
      target = target[0];
    target = settle(calls_.copy(target), old.place());
    Node node{Op::Scatter, operands, target.type(), old.attributes(), old.place()};
    node.attributes.sizes = old.shape();
    return settle(reshape(target.graph().add(std::move(node)), old.shape()), old.place());
  }

  // It has nothing to fuse with.
  bool is_lone_transform(Value node) const {
    return is_transform(node.op()) && kind(node[0].op()) == OpKind::Leaf && uses_[node] == 1 &&
           std::ranges::count(function_.outputs, node, &Output::value) > 0;
  }

  // A kernel runs before this library transform anyway, and none may be needed after it.
  bool is_worth_scaling_first(Value node, Value factor) const {
    if (!options_.optimize || !is_transform(node.op()) || !find_obstacle(node, options_) || uses_[node] > 1)
      return false;
    if (factor.place() != Place::Immediate || (node.op() == Op::Rfft && !is_real_number(factor))) return false;
    return node.op() == Op::Irfft || kind(node[0].op()) == OpKind::Elementwise || node[0].op() == Op::Update;
  }

  static std::vector<Value> generate(Graph& graph, Value old, const std::vector<Value>& operands) {
    if (is_transform(old.op())) return {axis_by_axis(old, operands[0])};
    if (const int64_t columns = old.shape().back().constant().value_or(0);
        columns == 0 || columns > capacity::largest_order)
      return {column_by_column(old, operands)};
    const Value node = rebuild(graph, old, operands);
    return old.op() == Op::Lu ? std::vector{node, part(node, 1)} : std::vector{node};
  }

  const Function& function_;
  const PassOptions& options_;
  NodeMap<int> uses_;
  CallBuilder calls_;
  std::map<Value, std::vector<Value>> results_;  // of each old routine
  std::map<Value, Value> inputs_;                // the image of its first operand
};

}  // namespace

Function prepare_routines(const Function& function, const PassOptions& options) {
  Preparation preparation(function, options);
  return rewrite(function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    return preparation.visit(graph, old, std::move(operands));
  });
}

Type working_type(Value node) {
  if (!is_transform(node.op())) return node.type();
  return {working_dtype(node, node.attributes().axes[0]), signal_of(node).shape()};
}

std::vector<int> core_axes(Value node) {
  if (is_transform(node.op())) return node.attributes().axes;
  if (node.op() == Op::Part) return {node.rank() - 1};
  return kind(node.op()) == OpKind::Routine ? std::vector{node.rank() - 2, node.rank() - 1} : std::vector<int>();
}

}  // namespace ingot
