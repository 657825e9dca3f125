#include "passes/differentiate/differentiator.h"

#include <algorithm>
#include <set>

#include "passes/differentiate/rules.h"
#include "passes/passes.h"

namespace ingot {
namespace derivatives {
namespace {

// What the results are made from since the first variable, each after its operands.
std::set<Value> ancestors(const Values& results, const Values& variables) {
  std::set<Value> found(results.begin(), results.end());
  if (variables.empty()) return {};
  const int first = std::ranges::min(variables, std::less<>()).id();
  for (auto next = found.end(); next != found.begin();) {
    const Value node = *--next;
    if (node.id() <= first) break;
    found.insert(node->operands.begin(), node->operands.end());
  }
  return found;
}

}  // namespace

Values Differentiator::propagate(const Values& variables, const Values& results, const Values& tangents,
                                 const RegionRule& through_region) {
  std::map<Value, Values> known;  // for each result of a node
  for (size_t i = 0; i < variables.size(); ++i) known[variables[i]] = {tangents[i]};
  const auto tangent_of = [&](Value x) { return known.contains(x) ? known.at(x)[0] : Value(); };

  for (const Value y : ancestors(results, variables)) {
    const bool is_reached = std::ranges::any_of(
        y->operands, [&](Value x) { return y.op() == Op::Part ? known.contains(x) : bool{tangent_of(x)}; });
    if (known.contains(y) || !is_reached || (!is_inexact(y.dtype()) && y.op() != Op::Region)) continue;
    y.graph().move_to(y->location);
    if (y.op() == Op::Part) {
      known[y] = {known.at(y[0])[y.attributes().parameter]};
    } else if (y.op() == Op::Region) {
      Values given;
      for (const Value operand : y->operands) given.push_back(tangent_of(operand));
      Values& own = known[y] = through_region(y, given);
      own.insert(own.begin(), Value());
    } else if (kind(y.op()) == OpKind::Routine && !is_transform(y.op())) {
      known[y] = routine_tangents(y, tangent_of);
    } else if (const Value whole = composite_tangent(y, tangent_of)) {
      known[y] = {broadcast(whole, y.shape())};
    } else {
      Value sum;
      for (int i = 0; i < std::ssize(y->operands); ++i)
        if (const Value t = tangent_of(y[i])) sum = plus(sum, tangent(y, i, t));
      known[y] = {sum ? broadcast(sum, y.shape()) : sum};
    }
  }
  Values found;
  for (const Value result : results) found.push_back(tangent_of(result));
  return found;
}

Values Differentiator::push_forward(const Values& variables, const Values& results, const Values& tangents) {
  return propagate(variables, results, tangents, push_through_region);
}

// Pushes placeholders forward, which gives a graph that is linear in them, and goes through that backwards.
Values Differentiator::pull_back(const Values& variables, const Values& results, const Values& cotangents,
                                 const Values& earlier) {
  if (variables.empty()) return {};
  Graph& graph = variables[0].graph();
  const int first = graph.size();
  Values inputs;
  for (const Value variable : variables) inputs.push_back(placeholder(graph, variable.type()));
  // A region stays closed: new placeholders stand for its tangents. It is filed under a node that comes before those.
  struct Closed {
    Value region;
    Values inputs, outputs;
  };
  std::map<Value, Closed> closed;
  const Values outputs = propagate(variables, results, inputs, [&](Value region, const Values& tangents) {
    Closed& own = closed[placeholder(graph, {})] = {region, tangents};
    for (const Type& type : region.attributes().parts)
      own.outputs.push_back(is_inexact(type.dtype) ? placeholder(graph, type) : Value());
    return own.outputs;
  });

  std::set<Value> linear;
  const auto is_linear = [&](Value x) { return linear.contains(x); };
  for (int id = first; id < graph.size(); ++id)
    if (const Value node = graph.at(id); node.op() == Op::Placeholder || std::ranges::any_of(node->operands, is_linear))
      linear.insert(node);

  std::map<Value, Sum> sums;
  for (size_t i = 0; i < earlier.size(); ++i) sums[inputs[i]] = Sum(earlier[i]);
  const auto sums_for = [&](Values nodes) {
    for (Value& node : nodes) node = node ? sums[node].total() : node;
    return nodes;
  };
  for (size_t i = 0; i < outputs.size(); ++i)
    if (outputs[i]) sums[outputs[i]].add(cotangents[i], counters_);
  for (auto next = linear.rbegin(); next != linear.rend(); ++next) {
    const Value y = *next;
    graph.move_to(y->location);
    if (const auto found = closed.find(y); found != closed.end()) {
      const auto& [region, given, made] = found->second;
      std::vector<Sum*> wanted;
      for (const Value tangent : given) wanted.push_back(tangent ? &sums[tangent] : nullptr);
      if (const Values arrived = sums_for(made); std::ranges::count(arrived, Value()) < std::ssize(arrived))
        pull_through_region(region, arrived, wanted);
    }
    const Value total = y->operands.empty() ? Value() : sums[y].total();
    for (int i = 0; i < std::ssize(y->operands) && total; ++i)
      if (is_linear(y[i])) sums[y[i]].add(derivatives::pull_back(y, i, total), counters_);
  }
  return sums_for(inputs);
}

Function Differentiator::share_forward_passes(const Function& function) const {
  if (stacking_.empty()) return function;
  return rewrite(function, [&](Graph& graph, Value old, Values operands) {
    Value node = rebuild(graph, old, std::move(operands));
    while (stacking_.contains(node.attributes().region.get()))
      node = with_history(graph, stacking_.at(node.attributes().region.get()), node->operands);
    return node;
  });
}

}  // namespace derivatives

void differentiate(Program& program, const PassOptions& /*options*/) {
  derivatives::Differentiator differentiator;
  std::map<Value, derivatives::Values> found;
  program.function = differentiator.share_forward_passes(
      rewrite(program.function, [&](Graph& graph, Value old, std::vector<Value> operands) {
        if (old.op() == Op::Part && found.contains(old[0])) {
          const Value derivative = found.at(old[0])[old.attributes().parameter - 1];
          return derivative ? derivative : zeros(graph, old.type());
        }
        if (old.op() != Op::Jvp && old.op() != Op::Vjp) return rebuild(graph, old, std::move(operands));
        const auto [variables, results, seeds] = derivative_operands(old, operands);
        found[old] = old.op() == Op::Jvp ? derivatives::Differentiator::push_forward(variables, results, seeds)
                                         : differentiator.pull_back(variables, results, seeds);
        return constant(graph, Integer{0}, DType::Bool);
      }));
}

}  // namespace ingot
