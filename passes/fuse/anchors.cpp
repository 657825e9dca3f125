#include "passes/fuse/anchors.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/index_map.h"
#include "passes/fuse/products.h"

namespace ingot {
namespace {

constexpr int64_t longest_unrolled_reduction = 8;
// Bounds the work of tracing an anchor, which would otherwise double with each value that is used twice.
constexpr double largest_expression = 200;
constexpr double cheaper_than_load = 12;  // instructions

// Seconds. Only their ratios matter.
struct Machine {
  double per_instruction, per_byte, per_launch;
};
constexpr Machine gpu{1 / 25e12, 1 / 3e12, 3e-6};
constexpr Machine cpu{1 / 1e11, 1 / 2e10, 1e-7};

// What one element of a node takes, as far down as the anchors.
struct Expression {
  double nodes = 0, instructions = 0, bytes = 0;
};

// What a node's consumers ask of it, seen through views.
struct Demand {
  double consumers = 0, elements = 0;
};

class Chooser {
 public:
  Chooser(const Function& function, const PassOptions& options) : function_(function), options_(options) {
    // Every size is taken to be such that the largest parameter has 2^24 elements.
    int most = 1;
    for (const Parameter& parameter : function.parameters) most = std::max(most, degree(parameter.type.count()));
    typical_size_ = std::exp2(24.0 / most);
  }

  NodeMap<bool> run() {
    const std::vector<Value> nodes = live_nodes(function_);
    for (const Output& output : function_.outputs) {
      for (const Write& write : writes_of(output)) {
        const Value value = output.parameter ? write.value : beneath_reshapes(write.value);
        is_anchor_[value] = is_anchor_[value] || (value.place() != Place::Immediate && !is_free(value));
        demand_[write.value].consumers += 1;
        demand_[write.value].elements += elements(write.value);
      }
    }
    for (const Assertion& assertion : function_.assertions) {
      demand_[assertion.holds].consumers += 1;
      demand_[assertion.holds].elements += elements(assertion.holds);
    }
    for (const Value node : nodes | std::views::reverse) pass_on_demand(node);
    for (const Value node : nodes) {
      if (node.place() == Place::Immediate) continue;
      const Expression expression = expression_of(node);
      is_anchor_[node] = is_anchor_[node] || must_be_anchor(node) || expression.nodes > largest_expression ||
                         (!is_free(node) && (!options_.optimize || is_cheaper_stored(node, expression)));
      expression_[node] = is_anchor_[node] ? Expression{1, 1, 1.0 * byte_size(node.dtype())} : expression;
    }
    return std::move(is_anchor_);
  }

 private:
  static bool is_free(Value node) { return kind(node.op()) == OpKind::View || node.op() == Op::Iota; }

  static bool must_be_anchor(Value node) {
    return node.op() == Op::Parameter || node.op() == Op::Array || node.op() == Op::Transfer ||
           node.op() == Op::Matmul || node.op() == Op::Copy || node.op() == Op::Gather || node.op() == Op::Scatter ||
           kind(node.op()) >= OpKind::Routine || needs_row(node);
  }

  static Value beneath_swaps(Value x) {
    return x.op() == Op::Transpose || x.op() == Op::Conjugate ? beneath_swaps(x[0]) : x;
  }

  double estimate(const Size& size) const {
    double sum = 0;
    for (const Term& term : size.terms()) {
      auto product = static_cast<double>(term.coefficient);
      for (const AtomPtr& factor : term.factors) product *= estimate(*factor);
      sum += product;
    }
    return sum;
  }

  double estimate(const Atom& atom) const {
    if (atom.kind == Atom::Kind::Variable) return typical_size_;
    const auto values = atom.operands | std::views::transform([&](const Size& operand) { return estimate(operand); });
    if (atom.kind == Atom::Kind::Min) return std::ranges::min(values);
    if (atom.kind == Atom::Kind::Max) return std::ranges::max(values);
    return atom.kind == Atom::Kind::Quotient ? values[0] / std::max(values[1], 1.0) : values[1] / 2;
  }

  double elements(Value node) const {
    double count = 1;
    for (const Size& size : node.shape()) count *= std::max(estimate(size), 1.0);
    return count;
  }

  void pass_on_demand(Value node) {
    if (node.op() == Op::Update && demand_[node].consumers == 0) return;
    if (node.op() == Op::Transfer) is_anchor_[node[0]] = true;
    if (node.op() == Op::Matmul)
      for (const int side : {0, 1}) is_anchor_[analyse_operand(node[side]).base] = true;
    for (const Value operand : node->operands) {
      if (node.op() == Op::Region && operand.place() != Place::Immediate) is_anchor_[operand] = true;
      if (node.op() == Op::Call) is_anchor_[dense_source(operand)] = true;
      // A product uses each element many times, in different threads.
      if (node.op() == Op::SmallMatmul && !is_free(beneath_swaps(operand))) is_anchor_[beneath_swaps(operand)] = true;
      Demand asked{
          1, kind(node.op()) == OpKind::Elementwise || node.op() == Op::Gather ? elements(node) : elements(operand)};
      if (kind(node.op()) == OpKind::View && !is_anchor_[node]) asked = demand_[node];
      demand_[operand].consumers += asked.consumers;
      demand_[operand].elements += asked.elements;
      // x * x evaluates x once.
      if (node->operands.size() == 2 && node[0] == node[1]) break;
    }
  }

  Expression expression_of(Value node) const {
    const double width = std::max(1.0, byte_size(node.dtype()) / 4.0);
    Expression sum{1, info(node.op()).cost * width, 0};
    for (const Value operand : node->operands) {
      sum.nodes += expression_[operand].nodes;
      sum.instructions += expression_[operand].instructions;
      // What is broadcast comes from the cache.
      if (node.op() != Op::Broadcast && operand.rank() > 0) sum.bytes += expression_[operand].bytes;
    }
    const bool is_unrolled = kind(node.op()) == OpKind::Reduction && !needs_row(node);
    const double times = is_unrolled ? estimate(product(reduced_shape(node))) : 1;
    return {sum.nodes * times, sum.instructions * times, sum.bytes * times};
  }

  // As if its consumers were all in other kernels. Where they turn out to share its kernel, both choices are free.
  bool is_cheaper_stored(Value node, const Expression& expression) const {
    const bool costs_nothing = expression.nodes <= 2 && node.op() == Op::Cast;
    if (costs_nothing || demand_[node].consumers == 0 ||
        (expression.bytes == 0 && expression.instructions <= cheaper_than_load))
      return false;
    const Machine& machine = node.place() == Place::Device ? gpu : cpu;
    const auto [consumers, asked] = demand_[node];
    const double count = elements(node);
    const double recomputing =
        (asked - count) * expression.instructions * machine.per_instruction +
        (consumers - 1) * std::min(count, asked / consumers) * expression.bytes * machine.per_byte;
    const double storing = (1 + consumers) * count * byte_size(node.dtype()) * machine.per_byte + machine.per_launch;
    return storing < recomputing;
  }

  const Function& function_;
  const PassOptions& options_;
  double typical_size_;
  NodeMap<bool> is_anchor_{*function_.graph};
  NodeMap<Demand> demand_{*function_.graph};
  NodeMap<Expression> expression_{*function_.graph};
};

}  // namespace

NodeMap<bool> choose_anchors(const Function& function, const PassOptions& options) {
  return Chooser(function, options).run();
}

bool needs_row(Value node) {
  if (kind(node.op()) != OpKind::Reduction && node.op() != Op::Scan) return false;
  const std::optional<int64_t> length = product(reduced_shape(node)).constant();
  return node.op() == Op::Reduce ? !length || *length > longest_unrolled_reduction : length != 1;
}

std::vector<Write> writes_of(const Output& output) {
  constexpr size_t most_windows = 4;
  std::vector<Write> writes;
  Value rest = output.value;
  for (; rest.op() == Op::Update && writes.size() < most_windows; rest = rest[0]) {
    Index index = make_index(rest[1].shape(), "i");
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = rest.attributes().starts[axis] + rest.attributes().steps[axis] * index[axis];
    writes.insert(writes.begin(), {rest[1], std::move(index)});
  }
  if (rest.op() == Op::Parameter && rest.attributes().parameter == output.parameter) return writes;
  return {{output.value, make_index(output.value.shape(), "i")}};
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

Value beneath_reshapes(Value output) {
  Value node = output;
  while (node.op() == Op::Reshape) node = node[0];
  // Beneath a parameter's strides or another view, there is no dense tensor to share.
  const bool is_computed =
      kind(node.op()) != OpKind::Leaf && kind(node.op()) != OpKind::View && node.place() != Place::Immediate;
  return is_computed ? node : output;
}

}  // namespace ingot
