#include <algorithm>
#include <ranges>

#include "ir/build.h"
#include "ir/index_map.h"
#include "ir/region.h"
#include "passes/fuse/cost.h"
#include "passes/passes.h"

namespace ingot {
namespace {

// Less work than this, for each element, is quicker done again than loaded.
constexpr double dear_instructions = 20;
// Fusion would store what takes so much and is then broadcast, with a kernel of its own in each trip.
constexpr double dear_if_spread = 4;
// And so it would any work on a factor of a product of matrices.
constexpr double dear_if_factor = 1;

// What a loop had better do once, before its first trip.
struct Invariants {
  std::vector<Value> values;
  int64_t assertions = 0;  // the first so many, which keeps their order
};

// What a library would need in memory for this operand of a product. It applies the rest itself.
Value stored_factor(Value x) {
  if (kind(x.op()) == OpKind::View || x.op() == Op::Conjugate || x.op() == Op::Negative) return stored_factor(x[0]);
  if ((x.op() == Op::Multiply || x.op() == Op::Divide) && x.rank() > 0 && x[1].rank() == 0) return stored_factor(x[0]);
  return x.op() == Op::Multiply && x.rank() > 0 && x[0].rank() == 0 ? stored_factor(x[1]) : x;
}

class Finder {
 public:
  explicit Finder(const Region& loop) : body_(loop.body.function), is_counted_(!loop.flag) {
    if (loop.counter != 0) changing_.push_back(loop.counter);
    for (const DerivedSize& derived : body_.derived_sizes) changing_.push_back(derived.variable);
    for (const Output& output : body_.outputs)
      carried_degree_ = std::max(carried_degree_, degree(output.value.type().count()));
  }

  Invariants run() {
    const std::vector<Value> nodes = live_nodes(body_);
    for (const Value node : nodes) works_[node] = work_of(node);
    if (std::ranges::any_of(body_.checks, [&](const Check& check) { return works_[check.condition].has_value(); }))
      return {};

    NodeMap<bool> is_needed(*body_.graph);
    for (const Output& output : body_.outputs) is_needed[output.value] = true;
    const auto stays = [&](Value holds) { return !is_counted_ || !works_[holds] || !works_[holds]->has_data; };
    const auto kept = std::ranges::find_if(body_.assertions, stays, &Assertion::holds);
    for (const Assertion& assertion : std::span(kept, body_.assertions.end())) is_needed[assertion.holds] = true;
    for (const Value effect : body_.effects) is_needed[effect] = true;
    NodeMap<bool> is_spread(*body_.graph);
    NodeMap<bool> is_factor(*body_.graph);
    std::vector<Value> found;
    for (const Value node : nodes | std::views::reverse) {
      if (!is_needed[node]) continue;
      if (is_worth_storing(node, is_factor[node]   ? dear_if_factor
                                 : is_spread[node] ? dear_if_spread
                                                   : dear_instructions)) {
        found.push_back(node);
        continue;
      }
      for (const Value operand : node->operands) is_needed[operand] = true;
      if (node.op() == Op::Matmul && std::ranges::count(std::span(node.shape()).last(2), 1) == 0)
        for (const Value operand : node->operands) is_factor[stored_factor(operand)] = true;
      if (kind(node.op()) == OpKind::View)
        is_spread[node[0]] |= is_spread[node] || (node.op() == Op::Broadcast && node[0].rank() > 0);
    }
    return {found, kept - body_.assertions.begin()};
  }

 private:
  struct Work {
    double instructions = 0;
    bool has_data = false;  // so the host program does not do it
  };

  bool is_invariant(Value node) const {
    if (node.op() == Op::Parameter && body_.parameters[node.attributes().parameter].access == Access::InOut)
      return false;
    return node.op() != Op::Region && node.op() != Op::Transfer && is_safe_unchecked(node) &&
           std::ranges::none_of(changing_, [&](const Size& variable) { return depends_on(node, variable); });
  }

  // Nothing, if it differs from trip to trip.
  std::optional<Work> work_of(Value node) const {
    if (!is_invariant(node)) return std::nullopt;
    const bool is_per_element = kind(node.op()) <= OpKind::Update || kind(node.op()) == OpKind::Gather;
    Work work{is_per_element ? instructions_of(node.op(), node.dtype()) : dear_instructions,
              node.rank() > 0 || (node.op() == Op::Parameter && node.place() != Place::Immediate)};
    for (const Value operand : node->operands) {
      if (!works_[operand]) return std::nullopt;
      if (!works_[operand]->has_data) continue;
      work = {std::min(work.instructions + works_[operand]->instructions, dear_instructions), true};
    }
    return work;
  }

  // A broadcast may make far more elements than the loop otherwise keeps in memory.
  bool is_worth_storing(Value node, double dear) const {
    if (!works_[node] || !works_[node]->has_data) return false;
    if (works_[node]->instructions < dear) return false;
    if (kind(node.op()) == OpKind::View) return false;
    return kind(node.op()) > OpKind::Update || degree(node.type().count()) <= carried_degree_;
  }

  const Function& body_;
  bool is_counted_;
  std::vector<Size> changing_;
  int carried_degree_ = 0;
  NodeMap<std::optional<Work>> works_{*body_.graph};
};

Value hoist(Graph& graph, Region loop, const Invariants& hoisted, std::vector<Value> operands,
            std::vector<Assertion>& assertions) {
  const std::vector<Value>& invariants = hoisted.values;
  Function whole = loop.body.function;
  Function before = empty_like(whole);
  before.graph = whole.graph;
  for (const Value invariant : invariants) before.outputs.push_back({invariant});
  before.assertions.assign(whole.assertions.begin(), whole.assertions.begin() + hoisted.assertions);
  whole.assertions.erase(whole.assertions.begin(), whole.assertions.begin() + hoisted.assertions);
  Function outer{.graph = {std::shared_ptr<Graph>(), &graph}};
  const int64_t first = std::ssize(operands);
  std::ranges::copy(inline_body(outer, before, operands), std::back_inserter(operands));
  for (Assertion& assertion : outer.assertions) {
    const Value has_no_trip = cast(size_value(graph, is_negative(*loop.trips - 1), Origin::Data), DType::Bool);
    assertion.holds = elementwise(Op::BitOr, {has_no_trip, assertion.holds});
    assertions.push_back(assertion);
  }

  loop.body.function = rewrite(whole, [&](Graph& inner, Value old, std::vector<Value> images) {
    const auto found = std::ranges::find(invariants, old);
    if (found == invariants.end()) return rebuild(inner, old, std::move(images));
    const int position = static_cast<int>(first + (found - invariants.begin()));
    return inner.add({Op::Parameter, {}, old.type(), {.parameter = position}, Place::Device});
  });
  for (const Value invariant : invariants) add_parameter(loop.body.function, invariant->name, invariant.type());
  return add_region(graph, std::move(loop), std::move(operands));
}

}  // namespace

void hoist_invariants(Program& program, const PassOptions& options) {
  if (!options.optimize || !has_regions(program.function)) return;
  bool has_hoisted = false;
  std::vector<Assertion> assertions;
  program.function = rewrite(program.function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    const bool is_loop = old.op() == Op::Region && !region_of(old).is_branch;
    const Invariants invariants = is_loop ? Finder(region_of(old)).run() : Invariants();
    if (invariants.values.empty() && invariants.assertions == 0) return rebuild(graph, old, std::move(operands));
    has_hoisted = true;
    return hoist(graph, region_of(old), invariants, std::move(operands), assertions);
  });
  std::ranges::move(assertions, std::back_inserter(program.function.assertions));
  // The loops still take the operands of what they no longer compute.
  if (has_hoisted) trim_regions(program, options);
}

}  // namespace ingot
