#include "passes/fuse/anchors.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "ir/build.h"
#include "ir/index_map.h"
#include "passes/fuse/edges.h"
#include "passes/fuse/extremes.h"
#include "passes/fuse/products.h"
#include "passes/fuse/strips.h"
#include "passes/fuse/writes.h"

namespace ingot {
namespace {

constexpr int64_t longest_unrolled_reduction = 8;
constexpr int64_t largest_unrolled_window = 49;  // of several axes
constexpr int farthest_shear = 6;                // in maps and views
// Bounds the work of tracing an anchor, which would otherwise double with each value that is used twice.
constexpr double largest_expression = 200;
constexpr double cheaper_than_load = 12;  // instructions
// A gather waits for memory twice, which hides so many instructions that wrap and check its index.
constexpr double hidden_by_gather = 64;

bool has_shears(Value x, int count, int depth) {
  if (x.op() == Op::Shear) return count == 1 || has_shears(x[0], count - 1, farthest_shear);
  return depth > 0 && (kind(x.op()) == OpKind::Elementwise || kind(x.op()) == OpKind::View) &&
         std::ranges::any_of(x->operands, [&](Value operand) { return has_shears(operand, count, depth - 1); });
}

// What one element of a node takes, as far down as the anchors.
struct Expression {
  double nodes = 0, instructions = 0, bytes = 0;
  std::map<int, int> far_copies;  // to an edge, one after another, by axis
  std::set<Value> routines;       // generated, and all that it loads for each element
};

// What a node's consumers ask of it, seen through views.
struct Demand {
  double consumers = 0, elements = 0;
  bool is_summed_up = false;       // along an axis that cannot stay on chip
  bool is_in_a_row = false;        // with no element skipped
  bool is_in_windows = false;      // that make such rows
  bool wants_plain_loads = false;  // as a kernel with tiles does, and a scan, which has no registers to spare
};

class Chooser {
 public:
  Chooser(const Function& function, const CostModel& cost, const PassOptions& options)
      : function_(function), cost_(cost), options_(options) {}

  NodeMap<bool> run() {
    const std::vector<Value> nodes = live_nodes(function_);
    for (const Output& output : function_.outputs) {
      for (const Write& write : writes_of(output)) {
        const Value value = output.parameter ? write.value : holder_of(write.value);
        is_anchor_[value] = is_anchor_[value] || (value.place() != Place::Immediate && !is_free(value));
        demand_[write.value].consumers += 1;
        demand_[write.value].elements += cost_.elements(write.value);
      }
    }
    for (const Assertion& assertion : function_.assertions) {
      demand_[assertion.holds].consumers += 1;
      demand_[assertion.holds].elements += cost_.elements(assertion.holds);
    }
    for (const Value node : compared_with_their_extremes(function_)) is_anchor_[node] = true;
    for (const Value node : nodes | std::views::reverse) pass_on_demand(node);
    std::vector<Value> chosen;
    for (const Value node : nodes) {
      if (node.place() == Place::Immediate) continue;
      if (ends_far_copies(node)) {
        is_anchor_[node[0]] = true;
        expression_[node[0]] = expression_of_anchor(node[0]);
      }
      const Expression expression = expression_of(node);
      const bool is_forced = is_anchor_[node] || must_be_anchor(node);
      is_anchor_[node] = is_forced || expression.nodes > largest_expression ||
                         (!is_free(node) && (!options_.optimize || is_cheaper_stored(node, expression))) ||
                         narrows_routines(node, expression);
      if (is_anchor_[node] && !is_forced) chosen.push_back(node);
      expression_[node] = is_anchor_[node] ? expression_of_anchor(node) : expression;
    }
    if (options_.optimize) recompute_in_strips(function_, cost_, chosen, is_anchor_);
    return std::move(is_anchor_);
  }

 private:
  static bool is_free(Value node) { return kind(node.op()) == OpKind::View || node.op() == Op::Iota; }

  static bool must_be_anchor(Value node) {
    return node.op() == Op::Parameter || node.op() == Op::Array || node.op() == Op::Transfer ||
           node.op() == Op::Matmul || node.op() == Op::Copy || node.op() == Op::Search || node.op() == Op::Scatter ||
           kind(node.op()) >= OpKind::Routine || needs_row(node);
  }

  // Such a gather can join other work on those rows, while they are in the cache.
  static bool picks_from_each_row(Value gather) { return gather.rank() > 1 && has_one_for_each_line(gather); }

  static bool skips(Value node) {
    const auto is_long = [](const Size& step) { return step != 1 && step != -1; };
    return node.op() == Op::Slice && std::ranges::any_of(node.attributes().steps, is_long);
  }

  bool is_changed_in_place(Value node) const {
    if (node.op() == Op::Scatter) return is_changed_in_place(node[0][0]);
    return node.op() == Op::Parameter && function_.parameters[node.attributes().parameter].access == Access::InOut;
  }

  // Whether a scatter into an `inout` parameter would load its values from one, which then could not change in place.
  bool needs_values_first(Value scatter) const {
    if (!is_changed_in_place(scatter[0][0]) || must_be_anchor(scatter[2])) return false;
    std::set<Value> seen{scatter[2]};
    for (auto next = seen.end(); next != seen.begin();)
      if (const Value node = *--next; !must_be_anchor(node)) seen.insert(node->operands.begin(), node->operands.end());
    return std::ranges::any_of(seen, [&](Value node) { return is_changed_in_place(node); });
  }

  // As x * x does.
  static bool evaluates_one_operand(Value node) {
    return (node->operands.size() == 2 && node[0] == node[1]) || copies_to_edge(node);
  }

  static Value beneath_swaps(Value x) {
    return x.op() == Op::Transpose || x.op() == Op::Conjugate ? beneath_swaps(x[0]) : x;
  }

  void pass_on_demand(Value node) {
    if (node.op() == Op::Update && demand_[node].consumers == 0) return;
    if (node.op() == Op::Transfer) is_anchor_[node[0]] = true;
    // The CPU would bend the index of each tap, and load it singly.
    if (node.op() == Op::Extend && node.place() == Place::Host && std::exchange(demand_[node].is_in_windows, false))
      is_anchor_[node] = true;
    if (node.op() == Op::Gather && (demand_[node].wants_plain_loads || picks_from_each_row(node)))
      is_anchor_[node] = true;
    if (node.op() == Op::Scatter && needs_values_first(node)) is_anchor_[node[2]] = true;
    if (node.op() == Op::Matmul)
      for (const int side : {0, 1}) is_anchor_[analyse_operand(node[side]).base] = true;
    for (const Value operand : node->operands) {
      if (node.op() == Op::Region && operand.place() != Place::Immediate) is_anchor_[holder_of(operand)] = true;
      if (node.op() == Op::Search && operand == node[0] && !is_free(operand)) is_anchor_[operand] = true;
      if (node.op() == Op::Call) is_anchor_[dense_source(operand)] = true;
      // A product uses each element many times, in different threads.
      if (node.op() == Op::SmallMatmul && !is_free(beneath_swaps(operand))) is_anchor_[beneath_swaps(operand)] = true;
      Demand asked{1, kind(node.op()) == OpKind::Elementwise || kind(node.op()) == OpKind::Gather
                          ? cost_.elements(node)
                          : cost_.elements(operand)};
      if (node.op() == Op::Gather || node.op() == Op::Scatter ? operand == node[1]
                                                              : is_index_[node] && !must_be_anchor(node))
        is_index_[operand] = is_integer(operand.dtype()) || operand.dtype() == DType::Bool;
      if (kind(node.op()) == OpKind::View && !is_anchor_[node]) asked = demand_[node];
      demand_[operand].consumers += asked.consumers;
      demand_[operand].elements += asked.elements;
      demand_[operand].is_summed_up |= kind(node.op()) == OpKind::Reduction && !product(reduced_shape(node)).constant();
      demand_[operand].is_in_a_row |=
          must_be_anchor(node) ? needs_row(node) : demand_[node].is_in_a_row && !skips(node);
      demand_[operand].is_in_windows |=
          !must_be_anchor(node) && (node.op() == Op::Shear ? demand_[node].is_in_a_row : demand_[node].is_in_windows);
      demand_[operand].wants_plain_loads |= must_be_anchor(node) || is_anchor_[node]
                                                ? kind(node.op()) == OpKind::Routine || node.op() == Op::Scan
                                                : demand_[node].wants_plain_loads;
      if (evaluates_one_operand(node)) break;
    }
  }

  // Whether the node would add a third to the copies to both edges of an axis.
  bool ends_far_copies(Value node) const {
    const std::optional<int> axis = axis_of_far_copy(node);
    if (!axis) return false;
    const std::map<int, int>& earlier = expression_[node[0]].far_copies;
    return earlier.contains(*axis) && earlier.at(*axis) >= 2;
  }

  static Expression expression_of_anchor(Value node) {
    Expression load{1, 1, 1.0 * byte_size(node.dtype())};
    if (kind(node.op()) == OpKind::Routine) load.routines = {node};
    return load;
  }

  Expression expression_of(Value node) const {
    Expression sum{1, instructions_of(node.op(), node.dtype()), 0};
    for (const Value operand : node->operands) {
      sum.nodes += expression_[operand].nodes;
      sum.instructions += expression_[operand].instructions;
      // What is broadcast comes from the cache, and so do a periodic stencil's neighbours.
      if (node.op() != Op::Broadcast && node.op() != Op::Roll && operand.rank() > 0)
        sum.bytes += expression_[operand].bytes;
      for (const auto& [axis, copies] : expression_[operand].far_copies)
        sum.far_copies[axis] = std::max(sum.far_copies[axis], copies);
      if (evaluates_one_operand(node)) break;
    }
    if (const std::optional<int> axis = axis_of_far_copy(node)) ++sum.far_copies[*axis];
    const bool is_unrolled = kind(node.op()) == OpKind::Reduction && !needs_row(node);
    const double times = is_unrolled ? cost_.estimate(product(reduced_shape(node))) : 1;
    return {sum.nodes * times, sum.instructions * times, sum.bytes * times, sum.far_copies, routines_beneath(node)};
  }

  std::set<Value> routines_beneath(Value node) const {
    if (kind(node.op()) != OpKind::Elementwise && node.op() != Op::Roll) return {};
    std::set<Value> routines;
    for (const Value operand : node->operands) {
      const Expression& own = expression_[operand];
      if (operand.rank() == 0 || (own.bytes == 0 && own.routines.empty())) continue;
      if (own.routines.empty()) return {};
      routines.insert(own.routines.begin(), own.routines.end());
    }
    return routines;
  }

  // Such as the power of a spectrum, or the product of two. Their kernel then computes it, and stores fewer bytes.
  bool narrows_routines(Value node, const Expression& expression) const {
    int bytes = 0;
    for (const Value routine : expression.routines) bytes += byte_size(routine.dtype());
    return demand_[node].is_summed_up && !is_half(node.dtype()) && byte_size(node.dtype()) < bytes;
  }

  bool resolves_index(Value node) const {
    const auto is_resolving = [&](Value operand) { return operand.rank() > 0 && resolves_index(operand); };
    return is_index_[node] ||
           (node.dtype() == DType::Bool && !is_anchor_[node] && std::ranges::any_of(node->operands, is_resolving));
  }

  // A GPU's kernel computes once what its windows have in common. It cannot if they are few or go down columns, so that
  // must be cheap, and in a matrix no more than padding.
  bool is_shared_by_windows(Value node, const Expression& expression) const {
    const bool is_padding = node.op() == Op::Update && expression.bytes <= byte_size(node.dtype());
    return node.place() == Place::Device && demand_[node].is_in_windows && (node.rank() == 1 || is_padding) &&
           expression.instructions <= cheaper_than_load;
  }

  // As if its consumers were all in other kernels. Where they turn out to share its kernel, both choices are free.
  bool is_cheaper_stored(Value node, const Expression& expression) const {
    const bool costs_nothing =
        (node.op() == Op::Cast || node.op() == Op::Conjugate) && expression_[node[0]].instructions <= 1;
    if (costs_nothing || demand_[node].consumers == 0 ||
        (expression.bytes == 0 && expression.instructions <= cheaper_than_load))
      return false;
    if (node.place() == Place::Device && expression.instructions <= hidden_by_gather && resolves_index(node))
      return false;
    const Machine& machine = machine_of(node.place());
    const double consumers = demand_[node].consumers;
    const double count = cost_.elements(node);
    const bool is_shared = is_shared_by_windows(node, expression);
    const double asked = is_shared ? std::min(consumers * count, demand_[node].elements) : demand_[node].elements;
    const double recomputing =
        (asked - count) * expression.instructions * machine.per_instruction +
        (consumers - 1) * std::min(count, asked / consumers) * expression.bytes * machine.per_byte;
    const double storing = (1 + consumers) * count * byte_size(node.dtype()) * machine.per_byte + machine.per_launch;
    return storing < recomputing;
  }

  const Function& function_;
  const CostModel& cost_;
  const PassOptions& options_;
  NodeMap<bool> is_anchor_{*function_.graph};
  NodeMap<bool> is_index_{*function_.graph};  // of a gather, or a step towards one
  NodeMap<Demand> demand_{*function_.graph};
  NodeMap<Expression> expression_{*function_.graph};
};

}  // namespace

NodeMap<bool> choose_anchors(const Function& function, const CostModel& cost, const PassOptions& options) {
  return Chooser(function, cost, options).run();
}

bool has_windows(Value x, int axes) { return has_shears(x, axes, farthest_shear); }

bool needs_row(Value node) {
  if (kind(node.op()) != OpKind::Reduction && node.op() != Op::Scan) return false;
  const std::optional<int64_t> length = product(reduced_shape(node)).constant();
  if (node.op() != Op::Reduce) return length != 1;
  if (!length || *length > largest_unrolled_window) return true;
  return *length > longest_unrolled_reduction && (node.attributes().axes.size() < 2 || !has_windows(node[0], 2));
}

std::vector<Value> rows_beneath(Value x) {
  constexpr size_t most_nodes = 200;
  std::vector<Value> found;
  std::set<Value> seen;
  for (std::vector<Value> open{x}; !open.empty() && seen.size() <= most_nodes;) {
    const Value node = open.back();
    open.pop_back();
    if (needs_row(node)) found.push_back(node);
    if (kind(node.op()) != OpKind::Elementwise && node.op() != Op::Broadcast && node.op() != Op::Reshape) continue;
    for (const Value operand : node->operands)
      if (seen.insert(operand).second) open.push_back(operand);
  }
  return found;
}

Value dense_source(Value operand) {
  Value node = operand;
  const auto moves_nothing = [](Value view) {
    if (view.op() != Op::Transpose) return view.op() == Op::Reshape;
    std::vector<int> axes = view.attributes().axes;
    std::erase_if(axes, [&](int axis) { return view[0].shape()[axis] == 1; });
    return std::ranges::is_sorted(axes);
  };
  while (moves_nothing(node) && node[0].rank() > 0) node = node[0];
  return node;
}

Value holder_of(Value x) {
  const Value node = beneath_reshapes(x);
  // Beneath a parameter's strides or another view, there is no dense tensor to share.
  const bool is_computed =
      kind(node.op()) != OpKind::Leaf && kind(node.op()) != OpKind::View && node.place() != Place::Immediate;
  return is_computed ? node : x;
}

}  // namespace ingot
