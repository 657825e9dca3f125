// The body of a loop or a branch is traced into the function's own graph, and then moved out into one of its own.
#include <algorithm>
#include <set>

#include "compiler/frontend/finally.h"
#include "compiler/frontend/tracer.h"
#include "compiler/frontend/work.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

constexpr int deepest_regions = 1000;
constexpr size_t steps_to_move_a_node = 4;

template <class T>
std::vector<T> cut_from(std::vector<T>& items, size_t first) {
  std::vector<T> tail(items.begin() + static_cast<ptrdiff_t>(first), items.end());
  items.resize(first);
  return tail;
}

// These nodes and those that they are made from, down to the first for which `goes_on` is false.
std::set<Value> reach(std::set<Value> nodes, const std::function<bool(Value)>& goes_on) {
  for (auto next = nodes.end(); next != nodes.begin();)
    if (const Value node = *--next; goes_on(node)) nodes.insert(node->operands.begin(), node->operands.end());
  return nodes;
}

// Takes out those that follow from the counter.
std::vector<DerivedSize> take_varying(std::vector<DerivedSize>& derived, const Size& counter) {
  std::vector<DerivedSize> taken;
  if (counter == 0) return taken;
  const auto varies = [&](Value node) {
    const Size& size = node.attributes().size;
    return depends_on(size, counter) ||
           std::ranges::any_of(taken, [&](const DerivedSize& other) { return depends_on(size, other.variable); });
  };
  std::erase_if(derived, [&](const DerivedSize& one) {
    if (std::ranges::none_of(reach({one.value}, [](Value) { return true; }), varies)) return false;
    taken.push_back(one);
    return true;
  });
  return taken;
}

}  // namespace

Trace Tracer::record(const std::function<void(const Trace&)>& body) {
  require_unguarded();
  if (open_regions_ == deepest_regions)
    throw Exhausted{
        Error("loops and branches that are decided at the call are nested more than {} deep", deepest_regions)
            .hint("what follows an elif, or a conditional break or return, counts as nested in it")};
  Trace trace{graph().size()};
  const std::array counts{function_.checks.size(), function_.assertions.size(), function_.effects.size()};
  {
    std::vector<Value>* collected = std::exchange(collected_, nullptr);
    ++open_regions_;
    trace.writes.open();
    const Finally restore([&] {
      trace.writes.undo();
      --open_regions_;
      collected_ = collected;
      trace.checks = cut_from(function_.checks, counts[0]);
      trace.assertions = cut_from(function_.assertions, counts[1]);
      trace.effects = cut_from(function_.effects, counts[2]);
      closed_traces_.erase(closed_traces_.lower_bound(trace.first_node), closed_traces_.end());
      closed_traces_[trace.first_node] = graph().size();
    });
    body(trace);
  }
  return trace;
}

void Tracer::counting(const Size& trips, const std::function<void(const Size&)>& body) {
  std::string name = text("_trip{}", counters_made_++);
  while (signature(function_).find(name) != std::string::npos) name += '_';
  // Where there is a trip, max(0, n) is n.
  const Atom* clamped = trips.atom();
  const bool is_clamped = clamped != nullptr && clamped->kind == Atom::Kind::Max && clamped->operands.size() == 2 &&
                          std::ranges::count(clamped->operands, 0) > 0;
  counters_as_indices_.push_back(Size::index(name, is_clamped ? clamped->operands[0] + clamped->operands[1] : trips));
  counters_.push_back(Size::variable(name));
  const Finally restore([&] {
    take_varying(function_.derived_sizes, counters_.back());  // those of a loop that did not become a region
    counters_.pop_back();
    counters_as_indices_.pop_back();
  });
  body(Size(counters_.back()));
}

bool Tracer::follows_counter(const Size& size, const Size& counter) const {
  std::vector<DerivedSize> derived = function_.derived_sizes;
  spend_work(derived.size() * 4);
  const auto is_in_size = [&](const DerivedSize& one) { return depends_on(size, one.variable); };
  return counter != 0 && (depends_on(size, counter) || std::ranges::any_of(take_varying(derived, counter), is_in_size));
}

// The graph makes each node once, so an older one may yet have been made only under another body's checks.
bool Tracer::is_outside(Value value, const Trace& trace) {
  if (value.op() == Op::Parameter || value.op() == Op::Placeholder || is_immediate(value)) return true;
  const auto closed = closed_traces_.upper_bound(value.id());
  return value.id() < trace.first_node && (closed == closed_traces_.begin() || value.id() >= std::prev(closed)->second);
}

Size Tracer::count(Value condition) { return derive(cast(condition, DType::I64, Origin::Weak), {0, 1}); }

std::vector<Value> Tracer::close(Region region, Value flag, const Trace& trace, const std::vector<Carry>& carries) {
  if (region.counter != 0) spend_work(function_.derived_sizes.size() * 4);
  Function traced{.graph = function_.graph,
                  .checks = trace.checks,
                  .assertions = trace.assertions,
                  .effects = trace.effects,
                  .derived_sizes = take_varying(function_.derived_sizes, region.counter)};
  if (carries.empty() && !has_effects(traced)) return {};
  const Location here = graph().here();
  Function& body = region.body.function =
      empty_like({.name = text("{}_at_line_{}", region.is_branch ? "branch" : "loop", here.line),
                  .location = here,
                  .graph = function_.graph});

  std::map<Value, Value> images;
  std::vector<Value> operands;
  std::vector<Value> carried;
  const auto pass_in = [&](Value operand, const std::string& name, bool is_scalar = false) {
    operands.push_back(operand);
    return add_parameter(body, name, operand.type(), is_scalar);
  };
  std::set<Value> roots;
  for (const Carry& one : carries) {
    carried.push_back(pass_in(one.first, one.name));
    if (one.placeholder) images.emplace(one.placeholder, carried.back());
    roots.insert(one.next);
  }
  if (flag)
    region.flag = (images.contains(flag) && !region.is_branch ? images.at(flag) : pass_in(flag, "is_taken"))
                      .attributes()
                      .parameter;
  for (const Check& check : traced.checks) roots.insert(check.condition);
  for (const Assertion& assertion : traced.assertions) roots.insert(assertion.holds);
  for (const DerivedSize& derived : traced.derived_sizes) roots.insert(derived.value);
  roots.insert(traced.effects.begin(), traced.effects.end());

  // What costs nothing to make again is not passed in.
  const auto is_made_inside = [&](Value node) {
    if (images.contains(node) || node.op() == Op::Parameter || node.op() == Op::Placeholder) return false;
    return !is_outside(node, trace) || is_immediate(node) || kind(node.op()) == OpKind::View ||
           kind(node.op()) == OpKind::Leaf;
  };
  for (const Value node : reach(std::move(roots), is_made_inside)) {
    if (images.contains(node)) continue;
    spend_work(steps_to_move_a_node);
    body.graph->move_to(node->location);
    if (!is_made_inside(node)) {
      images[node] = pass_in(
          node, node.op() == Op::Parameter ? function_.parameters[node.attributes().parameter].name : node->name,
          is_immediate(node));
      continue;
    }
    if ((node.op() == Op::Jvp || node.op() == Op::Vjp) && !node->operands.empty() && is_outside(node[0], trace))
      throw Error(node->location,
                  "the function that vjp gives cannot be called in a loop or a branch that the vjp is outside of");
    std::vector<Value> own = node->operands;
    for (Value& operand : own) operand = images.at(operand);
    body.graph->suggest_name(images[node] = rebuild(*body.graph, node, std::move(own)), node->name);
  }
  for (size_t i = 0; i < carries.size(); ++i) carry(body, carried[i], images.at(carries[i].next));
  for (const auto& [condition, message, at] : traced.checks) body.checks.push_back({images.at(condition), message, at});
  for (const auto& [holds, kind, message, at] : traced.assertions)
    body.assertions.push_back({images.at(holds), kind, message, at});
  for (const auto& [variable, value] : traced.derived_sizes) body.derived_sizes.push_back({variable, images.at(value)});
  for (const Value effect : traced.effects) body.effects.push_back(images.at(effect));

  const Value node = add_region(graph(), std::move(region), std::move(operands));
  if (has_effects(traced)) function_.effects.push_back(node);
  for (size_t i = 0; i < carried.size(); ++i) carried[i] = part(node, static_cast<int>(i) + 1);
  return carried;
}

bool Tracer::has_tensors_from(int node) const {
  while (node < graph().size() && graph().at(node).type().origin == Origin::Weak) ++node;
  return node < graph().size();
}

Value Tracer::variable(Value x) {
  has_variables_ = true;
  return ingot::variable(x);
}

}  // namespace ingot::frontend
