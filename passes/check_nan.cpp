// --check-nan. Each value that leaves a source line is tested for a NaN or an infinity that the line was not given, so
// what a line computes and then discards, as np.where does, is no fault.
//
// The number of the first fault is a value like any other, which regions carry. That makes "first" the order in which
// the program runs, whatever order fusion gives the work. The assertions are on its last value.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "ir/build.h"
#include "ir/region.h"
#include "passes/passes.h"

namespace ingot {
namespace {

enum class Flaw : uint8_t { Nan, Infinity };

// These take null for "nowhere", and give it.
Value either(Value a, Value b) { return a && b ? elementwise(Op::BitOr, {a, b}) : a ? a : b; }
Value unless(Value a, Value b) { return a && b ? elementwise(Op::BitAnd, {a, of(Op::Invert, b)}) : a; }

Value anywhere(Value mask) {
  if (!mask || mask.rank() == 0) return mask;
  std::vector<int> axes(mask.rank());
  for (int axis = 0; axis < mask.rank(); ++axis) axes[axis] = axis;
  return reduce(Op::Reduce, Op::Maximum, mask, std::move(axes));
}

// Where `x` is NaN or, for an infinity, where it is not finite.
Value flawed(Value x, Flaw flaw) {
  if (!is_inexact(x.dtype())) return {};
  if (const Literal* number = splat_of(x)) {
    const std::complex<double> z = to_complex(*number);
    if (std::isfinite(z.real()) && std::isfinite(z.imag())) return {};
  }
  if (is_complex(x.dtype())) return either(flawed(of(Op::Real, x), flaw), flawed(of(Op::Imag, x), flaw));
  if (flaw == Flaw::Nan) return elementwise(Op::NotEqual, {x, x});
  const Value infinity = constant_like(x, std::numeric_limits<double>::infinity());
  return elementwise(Op::Invert, {elementwise(Op::Less, {of(Op::Abs, x), infinity})});
}

bool is_on_same_line(Value a, Value b) {
  return a->location.source == b->location.source && a->location.line == b->location.line;
}

// What comes from outside the function's own arithmetic.
bool is_given(Value node) {
  return kind(node.op()) == OpKind::Leaf || node.op() == Op::Region ||
         (node.op() == Op::Part && node[0].op() == Op::Region);
}

bool only_moves(Value node) {
  const OpKind sort = kind(node.op());
  return sort == OpKind::View || sort == OpKind::Update || sort == OpKind::Gather || sort == OpKind::Transfer ||
         node.op() == Op::Where;
}

// The faults that an entry can have, numbered from 1.
class Faults {
 public:
  int number(Location at, const std::string& message) {
    const auto same = [&](const Assertion& known) { return known.location == at && known.message == message; };
    auto found = std::ranges::find_if(all_, same);
    if (found == all_.end()) found = all_.insert(found, {{}, Assertion::Kind::Asserted, message, std::move(at)});
    return static_cast<int>(found - all_.begin()) + 1;
  }

  void assert_none(Function& entry, Value first) {
    for (size_t i = 0; i < all_.size(); ++i) {
      entry.graph->move_to(all_[i].location);
      all_[i].holds = elementwise(Op::NotEqual, {first, constant_like(first, Integer{i + 1})});
      entry.assertions.push_back(all_[i]);
    }
  }

 private:
  std::vector<Assertion> all_;
};

// Builds one function anew, with the tests.
class Instrumenter {
 public:
  // A body's last parameter is the first fault so far.
  Instrumenter(const Function& function, Faults& faults, bool is_body) : faults_(faults), old_(function) {
    for (const Output& output : function.outputs) leaves_line_[output.value] = true;
    for (const Value node : live_nodes(function)) {
      can_fail_[node] = !is_given(node) && !only_moves(node);
      for (const Value operand : node->operands) {
        if (!is_on_same_line(node, operand) || node.op() == Op::Region) leaves_line_[operand] = true;
        if (!is_given(node) && is_on_same_line(node, operand)) can_fail_[node] |= can_fail_[operand];
      }
    }
    const auto start = [&](Graph& graph) {
      if (first_) return;
      const int position = static_cast<int>(function.parameters.size());
      first_ = is_body ? graph.add({Op::Parameter, {}, {DType::I32}, {.parameter = position}, Place::Device})
                       : constant(graph, Integer{0}, DType::I32);
    };
    function_ = rewrite(function, [&](Graph& graph, Value old, std::vector<Value> operands) {
      start(graph);
      images_[old] = old.op() == Op::Region ? thread_through(old, std::move(operands)) : rebuild(graph, old, operands);
      if (old.op() == Op::Parameter && !is_body) test_argument(old);
      if (leaves_line_[old] && can_fail_[old])
        for (const Flaw flaw : {Flaw::Nan, Flaw::Infinity}) test(old, flaw);
      if (hides_nan(old)) test(old[0], Flaw::Nan);
      return images_[old];
    });
    start(*function_.graph);
  }

  Function& function() { return function_; }
  Value first_fault() const { return first_; }

 private:
  void record(Value mask, const Location& at, const std::string& message) {
    if (!mask) return;
    const Value is_first = elementwise(Op::Equal, {first_, constant_like(first_, Integer{0})});
    first_ = where(elementwise(Op::BitAnd, {is_first, anywhere(mask)}),
                   constant_like(first_, Integer{faults_.number(at, message)}), first_);
  }

  // An infinite argument is commonly meant, as a mask or a bound.
  void test_argument(Value old) {
    const Parameter& parameter = old_.parameters[old.attributes().parameter];
    record(flawed(images_[old], Flaw::Nan), parameter.location, text("the argument {} holds a NaN", parameter.name));
  }

  // Whether it makes an integer of what its own line has computed, which then cannot be tested as it leaves.
  bool hides_nan(Value old) const {
    const bool converts = old.op() == Op::Cast && leaves_line_[old] && !is_inexact(old.dtype());
    return (converts || old.op() == Op::ArgReduce) && is_on_same_line(old, old[0]) && can_fail_[old[0]];
  }

  void test(Value old, Flaw flaw) {
    const Value is_flawed = flawed(images_[old], flaw);
    if (!is_flawed) return;
    Location at = old->location ? old->location : old_.location;
    at.column = static_cast<int>(at.source->line(at.line).find_first_not_of(" \t")) + 1;
    record(unless(is_flawed, inherited(old, flaw)), at,
           flaw == Flaw::Nan ? "this line makes a NaN" : "this line makes an infinity");
  }

  // Where the line was given such a flaw for this node: a mask of its shape, or one bool for all of it.
  Value inherited(Value old, Flaw flaw) {
    if (const auto known = inherited_.find({old, flaw}); known != inherited_.end()) return known->second;
    std::vector<Value> masks;
    for (const Value operand : old->operands) {
      const bool is_input = is_given(operand) || !is_on_same_line(operand, old);
      masks.push_back(is_input                                              ? flawed(images_[operand], flaw)
                      : is_inexact(operand.dtype()) || old.op() == Op::Part ? inherited(operand, flaw)
                                                                            : Value());
    }
    return inherited_[{old, flaw}] = follow(images_[old], std::move(masks));
  }

  // Through a node, from its operands.
  static Value follow(Value node, std::vector<Value> masks) {
    if (std::ranges::count(masks, Value()) == std::ssize(masks)) return {};
    if (node.op() == Op::Where) {
      std::ranges::replace(masks, Value(), constant(node.graph(), Integer{0}, DType::Bool));
      return where(node[0], masks[1], masks[2]);
    }
    if (kind(node.op()) == OpKind::View && masks[0].rank() > 0)
      return node.graph().add({node.op(), masks, {DType::Bool, node.shape()}, node.attributes()});
    if (node.op() == Op::Reduce && masks[0].rank() > 0)
      return reduce(Op::Reduce, Op::Maximum, masks[0], node.attributes().axes);
    Value all;
    for (const Value mask : masks) all = either(all, kind(node.op()) == OpKind::Elementwise ? mask : anywhere(mask));
    return all;
  }

  // The first fault becomes the region's last carry.
  Value thread_through(Value old, std::vector<Value> operands) {
    Region region = region_of(old);
    Instrumenter inner(region_of(old).body.function, faults_, true);
    Function& body = region.body.function = std::move(inner.function());
    carry(body, add_parameter(body, "first_fault", first_.type()), inner.first_);
    // A loop that waits for a NaN to get small would never end.
    const Value is_sound = elementwise(Op::Equal, {inner.first_, constant_like(inner.first_, Integer{0})});
    for (Output& output : body.outputs)
      if (output.parameter == region.flag && !region.is_branch)
        output.value = elementwise(Op::BitAnd, {output.value, is_sound});
    const int carries = static_cast<int>(body.outputs.size());
    operands.push_back(first_);
    const Value node = add_region(first_.graph(), std::move(region), std::move(operands));
    first_ = part(node, carries);
    return node;
  }

  Faults& faults_;
  const Function& old_;
  NodeMap<bool> leaves_line_{*old_.graph};
  NodeMap<bool> can_fail_{*old_.graph};  // it, or a node beneath it on its line, does arithmetic
  NodeMap<Value> images_{*old_.graph};
  std::map<std::pair<Value, Flaw>, Value> inherited_;
  Value first_;  // the number of the first fault so far, or 0
  Function function_;
};

}  // namespace

void check_nan(Program& program, const PassOptions& options) {
  if (!options.checks_nan) return;
  Faults faults;
  Instrumenter instrumenter(program.function, faults, false);
  faults.assert_none(instrumenter.function(), instrumenter.first_fault());
  program.function = std::move(instrumenter.function());
}

}  // namespace ingot
