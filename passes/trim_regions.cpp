#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/build.h"
#include "ir/region.h"
#include "passes/passes.h"

namespace ingot {
namespace {

Function trimmed(Function function, const PassOptions& options);

std::set<int> live_parameters(const Function& body) {
  std::set<int> live;
  for (const Value node : live_nodes(body))
    if (node.op() == Op::Parameter) live.insert(node.attributes().parameter);
  return live;
}

bool is_unchanged(const Output& output) {
  return output.value.op() == Op::Parameter && output.value.attributes().parameter == output.parameter;
}

// The body with the outputs for these parameters, and for all others that it then turns out to need.
Function with_outputs_for(const Function& whole, std::set<int>& needed, const PassOptions& options) {
  for (;;) {
    Function body = whole;
    std::erase_if(body.outputs,
                  [&](const Output& output) { return !needed.contains(*output.parameter) || is_unchanged(output); });
    body = trimmed(std::move(body), options);
    const size_t count = needed.size();
    needed.merge(live_parameters(body));
    if (needed.size() == count) return body;
  }
}

// It is safe, and quicker than a branch, to compute such a body either way.
bool is_light(const Function& body) {
  return body.checks.empty() && std::ranges::all_of(live_nodes(body), [](Value node) {
           return kind(node.op()) <= OpKind::Reduction || kind(node.op()) == OpKind::Gather;
         });
}

// Where only windows are written, only those are selected, and so the rest can stay in place.
Value selected(Value is_taken, Value changed, Value old) {
  if (changed == old) return old;
  if (changed.op() != Op::Update || beneath_writes(changed) != old) return where(is_taken, changed, old);
  const Value before = selected(is_taken, changed[0], old);
  return rebuild(old.graph(), changed, {before, where(is_taken, changed[1], window_of(old, changed))});
}

// A region that reads its counter must be driven by the host. This one can count on the device.
void count_in_flag(Region& region, std::vector<Value>& operands, Graph& graph) {
  Function& body = region.body.function;
  const Value trips = size_value(graph, *std::exchange(region.trips, std::nullopt), Origin::Data);
  const auto and_any = [](Value flag, Value left) {
    return elementwise(Op::BitAnd, {flag, elementwise(Op::Less, {constant_like(left, Integer{0}), left})});
  };
  operands[*region.flag] = and_any(operands[*region.flag], trips);
  operands.push_back(trips);
  const Value left = add_parameter(body, "trips_left", trips.type());
  const Value next = left - constant_like(left, Integer{1});
  Value& flag = std::ranges::find(body.outputs, region.flag, &Output::parameter)->value;
  flag = and_any(flag, next);
  carry(body, left, next);
}

class Trimming {
 public:
  Trimming(const Function& function, const PassOptions& options) : function_(function), options_(options) {
    for (const Value node : live_nodes(function))
      if (node.op() == Op::Part && node[0].op() == Op::Region) wanted_[node[0]].insert(parameter_of(node));
  }

  Function run() {
    Function result = rewrite(function_, [&](Graph& graph, Value old, std::vector<Value> operands) {
      if (old.op() == Op::Part && old[0].op() == Op::Region) return results_.at(old[0])[parameter_of(old)];
      return old.op() == Op::Region ? trim(graph, old, operands) : rebuild(graph, old, std::move(operands));
    });
    result.assertions.insert(result.assertions.end(), assertions_.begin(), assertions_.end());
    return result;
  }

  bool has_changed() const { return has_changed_; }

 private:
  static int parameter_of(Value part) {
    return *region_of(part[0]).body.function.outputs[part.attributes().parameter - 1].parameter;
  }

  Value trim(Graph& graph, Value old, const std::vector<Value>& given) {
    Region region = region_of(old);
    std::set<int>& needed = wanted_[old];
    if (region.flag) needed.insert(*region.flag);
    const Function wide = with_outputs_for(region.body.function, needed, options_);
    std::vector<Value>& results = results_[old] = given;
    has_changed_ |= needed.size() < given.size();
    if (region.is_branch && options_.optimize && is_light(wide)) return select(graph, region, wide, results);

    Function& body = region.body.function = empty_like(wide);
    std::vector<Value> arguments(given.size());
    std::vector<Value> operands;
    for (const int position : needed) {
      const Parameter& parameter = wide.parameters[position];
      arguments[position] = add_parameter(body, parameter.name, parameter.type, parameter.is_scalar());
      operands.push_back(given[position]);
    }
    if (region.flag) region.flag = arguments[*region.flag].attributes().parameter;
    const std::vector<Value> outputs = inline_body(body, wide, arguments);
    for (size_t i = 0; i < outputs.size(); ++i) carry(body, arguments[*wide.outputs[i].parameter], outputs[i]);
    if (region.counter != 0 && !depends_on(body, region.counter)) region.counter = 0;
    if (region.trips && region.counter == 0 && std::ranges::count(body.outputs, region.flag, &Output::parameter) > 0)
      count_in_flag(region, operands, graph);

    const Value node = add_region(graph, std::move(region), std::move(operands));
    for (size_t i = 0; i < outputs.size(); ++i)
      results[*wide.outputs[i].parameter] = part(node, static_cast<int>(i) + 1);
    return node;
  }

  Value select(Graph& graph, const Region& branch, const Function& body, std::vector<Value>& values) {
    has_changed_ = true;
    const Value is_taken =
        branch.flag ? values[*branch.flag] : cast(size_value(graph, *branch.trips, Origin::Data), DType::Bool);
    Function outer{.graph = {std::shared_ptr<Graph>(), &graph}};
    const std::vector<Value> outputs = inline_body(outer, body, values);
    for (size_t i = 0; i < outputs.size(); ++i) {
      Value& value = values[*body.outputs[i].parameter];
      value = selected(is_taken, outputs[i], value);
    }
    for (Assertion& assertion : outer.assertions) {
      assertion.holds = elementwise(Op::BitOr, {elementwise(Op::Invert, {is_taken}), assertion.holds});
      assertions_.push_back(assertion);
    }
    return is_taken;
  }

  const Function& function_;
  const PassOptions& options_;
  std::map<Value, std::set<int>> wanted_;        // by old region: the parameters whose last values are used
  std::map<Value, std::vector<Value>> results_;  // and each parameter's last value
  std::vector<Assertion> assertions_;
  bool has_changed_ = false;
};

// An operand that one region drops may be all that kept an earlier one's result alive.
Function trimmed(Function function, const PassOptions& options) {
  for (bool has_changed = true; has_changed && has_regions(function);) {
    Trimming trimming(function, options);
    Function next = trimming.run();
    has_changed = trimming.has_changed();
    function = std::move(next);
  }
  return function;
}

}  // namespace

void trim_regions(Program& program, const PassOptions& options) {
  program.function = trimmed(program.function, options);
}

}  // namespace ingot
