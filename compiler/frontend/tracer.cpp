#include "compiler/frontend/tracer.h"

#include <algorithm>
#include <utility>

#include "compiler/frontend/finally.h"
#include "compiler/frontend/work.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

// Gives `x` sizes that are written differently, but have been checked to be its own.
Value relabel(Value x, const Shape& shape) { return corner(x, shape); }

}  // namespace

const Literal* literal_of(Value value) { return value.op() == Op::Constant ? &value.attributes().literal : nullptr; }

std::optional<bool> known_truth(Value condition) {
  const Literal* literal = literal_of(condition);
  return literal != nullptr ? std::optional(to_complex(*literal) != 0.0) : std::nullopt;
}

std::optional<Size> size_of(Value value) {
  if (value.op() == Op::SizeValue) return value.attributes().size;
  const Integer* whole = std::get_if<Integer>(literal_of(value));
  if (whole == nullptr || !fits(*whole, DType::I64)) return std::nullopt;
  return Size(static_cast<int64_t>(*whole));
}

Message spell_shape(const Shape& shape) {
  Message spelt = Message::plain("(");
  for (size_t axis = 0; axis < shape.size(); ++axis) spelt = spelt + (axis == 0 ? "" : ", ") + Message::of(shape[axis]);
  return spelt + (shape.size() == 1 ? ",)" : ")");
}

Message spell_object(const Object& object) {
  if (const auto* message = object.get<Message>()) return *message;
  if (const auto* type = object.get<TypeName>()) return Message::plain(to_string(type->dtype));
  if (const auto* number = object.get<Number>()) {
    if (const Literal* literal = literal_of(number->value))
      return Message::plain(spell(*literal, number->value.dtype()));
    if (const auto size = size_of(number->value)) return Message::of(*size);
  }
  const auto* sequence = object.get<Sequence>();
  if (sequence == nullptr) return Message::plain(describe(object));
  const Objects& items = *sequence->items;
  Message spelt = Message::plain(sequence->is_list ? "[" : "(");
  for (size_t i = 0; i < items.size(); ++i) {
    spelt = spelt + (i == 0 ? "" : ", ") + (items[i].is<Sequence>() ? Message::plain("...") : spell_object(items[i]));
    spend_work(1 + spelt.pattern.size() / 32);
  }
  return spelt + (sequence->is_list ? "]" : items.size() == 1 ? ",)" : ")");
}

Tracer::Tracer(DType default_float) : function_{.graph = std::make_shared<Graph>(default_float)} {}

Number Tracer::number(const Literal& value) const {
  DType dtype = std::holds_alternative<double>(value) ? DType::F64 : DType::C128;
  if (const auto* whole = std::get_if<Integer>(&value)) dtype = *whole > highest(DType::I64) ? DType::U64 : DType::I64;
  // Not converted: an integer beyond 64 bits is good until it meets an integer type.
  return {graph().add({Op::Constant, {}, {dtype, {}, Origin::Weak}, {.literal = value}})};
}

Number Tracer::number(const Size& size) const { return {size_value(graph(), size)}; }
Number Tracer::truth(bool holds) const { return {constant(graph(), Integer{holds}, DType::Bool, Origin::Weak)}; }

Object Tracer::shape_tuple(const Shape& shape) const {
  Objects sizes;
  for (const Size& size : shape) sizes.emplace_back(number(size));
  return make_tuple(std::move(sizes));
}

Size Tracer::size(const Object& object) {
  const Value x = object.is_numeric() ? value(object) : Value();
  if (!x || x.rank() != 0 || is_inexact(x.dtype())) throw Error("an integer is needed here, not {}", describe(object));
  const std::optional<Size> known = size_of(x);
  if (!known && literal_of(x) != nullptr) throw Error("{} is too large for a size", spell(*literal_of(x), x.dtype()));
  if (!is_immediate(x))
    throw Error("a number that depends on tensor data, or that a loop carries on the device, cannot be a size")
        .hint("pass it as an `int` parameter, or work it out from the counter of a `for`");
  Size whole = known ? *known : derive(cast(x, DType::I64, Origin::Weak), Interval());
  if (used_sizes_ != nullptr) used_sizes_->insert(whole);
  return whole;
}

std::set<Size> Tracer::sizes_used_by(const std::function<void()>& body) {
  std::set<Size> used;
  std::set<Size>* outer = std::exchange(used_sizes_, &used);
  const Finally restore([&] { used_sizes_ = outer; });
  body();
  if (outer != nullptr) outer->insert(used.begin(), used.end());
  return used;
}

Size Tracer::bound(const Object& object) {
  // No tensor is this long, so a constant beyond it may as well be here.
  constexpr int64_t far = int64_t{1} << 60;
  const Integer* whole = object.is<Number>() ? std::get_if<Integer>(literal_of(object.get<Number>()->value)) : nullptr;
  if (whole != nullptr) return static_cast<int64_t>(std::clamp<Integer>(*whole, -far, far));
  Size given = size(object);
  if (given.bounds().low == Interval().low) {
    const Message message = Message::of(given) + " is too large for a bound of a slice";
    check(holds(far - given), message);
    check(elementwise(Op::LessEqual, {number(Size(-far)).value, number(given).value}), message);
  }
  return given;
}

Size Tracer::abbreviate(const Size& size) {
  constexpr size_t longest = 160;
  if (size.constant()) return size;
  const size_t length = to_string(size).size();
  spend_work(length + length * length / 64);  // proofs about it take that long
  return length <= longest ? size : derive(number(size).value, size.bounds());
}

Size Tracer::derive(Value whole, Interval bounds) {
  std::vector<DerivedSize>& derived = function_.derived_sizes;
  spend_on_search(derived.size());
  if (const auto found = std::ranges::find(derived, whole, &DerivedSize::value); found != derived.end())
    return found->variable;
  std::string name = text("_size{}", derived_count_++);
  while (signature(function_).find(name) != std::string::npos) name += '_';
  derived.push_back({Size::variable(name, bounds), whole});
  return derived.back().variable;
}

int64_t Tracer::integer(const Object& object) {
  const Size whole = size(object);
  if (whole.constant()) return *whole.constant();
  throw Error("this needs a number that is known at compile time, but {} is known only at the call", whole)
      .hint("--bind NAME=VALUE fixes a size or a scalar parameter");
}

DType Tracer::dtype(const Object& object) const {
  if (const auto* type = object.get<TypeName>())
    return type->is_weak ? default_dtype(type->dtype, graph().default_float()) : type->dtype;
  if (object.is<Message>())
    for (const DType dtype : all_dtypes())
      if (numpy_name(dtype) == to_text(object)) return dtype;
  throw Error("an element type such as f32 is needed here, not {}", describe(object));
}

Value Tracer::condition(const Object& object) {
  if (const auto* sequence = object.get<Sequence>()) return truth(!sequence->items->empty()).value;
  if (const auto* message = object.get<Message>()) return truth(!message->pattern.empty()).value;
  if (const auto* range = object.get<Range>()) return holds(range->length() - 1);
  if (!object.is_numeric()) return truth(!object.is<None>()).value;
  const Value x = value(object);
  if (x.type().count() != 1)
    throw Error("the truth of {} is ambiguous", x.type())
        .hint("use np.any, np.all, np.where, or the operators & and |");
  if (const auto known = known_truth(x)) return truth(*known).value;
  if (const auto size = size_of(x); size && provably_nonnegative(*size - 1)) return truth(true).value;
  return cast(reshape(x, {}), DType::Bool, Origin::Weak);
}

bool Tracer::is_immediate(Value value) {
  while (std::cmp_less_equal(immediate_.size(), value.id())) {
    const Value node = graph().at(static_cast<int>(immediate_.size()));
    const bool is_scalar_op =
        node.op() == Op::Constant || node.op() == Op::SizeValue || kind(node.op()) == OpKind::Elementwise;
    const auto is_known = [&](Value operand) { return immediate_[operand.id()]; };
    immediate_.push_back(node.place() == Place::Immediate ||
                         (is_scalar_op && std::ranges::all_of(node->operands, is_known)));
  }
  return immediate_[value.id()];
}

Value Tracer::holds(const Size& nonnegative) const {
  if (provably_nonnegative(nonnegative)) return truth(true).value;
  if (!counters_.empty() && provably_nonnegative(substitute(nonnegative, counters_, counters_as_indices_)))
    return truth(true).value;
  if (provably_nonnegative(-nonnegative - 1)) return truth(false).value;
  return elementwise(Op::LessEqual, {number(Size(0)).value, number(nonnegative).value});
}

Value Tracer::equals(const Size& a, const Size& b) const {
  if (provably_equal(a, b)) return truth(true).value;
  if (provably_nonnegative(a - b - 1) || provably_nonnegative(b - a - 1)) return truth(false).value;
  return elementwise(Op::Equal, {number(a).value, number(b).value});
}

void Tracer::check(Value condition, const Message& message) {
  const std::optional<bool> known = known_truth(condition);
  if (known == true) return;
  if (known == false && !guard_) throw Error("{}", message);
  if (!is_immediate(condition) || (guard_ && !is_immediate(guard_)))
    return require(condition, Assertion::Kind::Asserted, message);
  if (guard_) condition = elementwise(Op::BitOr, {elementwise(Op::Invert, {guard_}), condition});
  std::vector<Check>& checks = function_.checks;
  spend_on_search(checks.size());
  if (std::ranges::find(checks, condition, &Check::condition) == checks.end())
    checks.push_back({condition, message, graph().here()});
}

void Tracer::require(Value holds, Assertion::Kind kind, const Message& message) {
  if (collected_ != nullptr && kind < Assertion::Kind::OutOfRange) return collected_->push_back(holds);
  if (guard_) holds = elementwise(Op::BitOr, {elementwise(Op::Invert, {guard_}), holds});
  std::vector<Assertion>& assertions = function_.assertions;
  spend_on_search(assertions.size());
  if (std::ranges::find(assertions, holds, &Assertion::holds) == assertions.end())
    assertions.push_back({holds, kind, to_string(message), graph().here()});
}

std::vector<Value> Tracer::collect_requirements(const std::function<void()>& body) {
  std::vector<Value> collected;
  std::vector<Value>* outer = std::exchange(collected_, &collected);
  const Finally restore([&] { collected_ = outer; });
  body();
  return collected;
}

void Tracer::check_bounds(Value condition, const Message& message) {
  const bool is_settled =
      known_truth(condition) == true || std::ranges::count(function_.checks, condition, &Check::condition) > 0;
  if (!is_settled) require_unguarded();
  check(condition, message);
}

Size Tracer::agree(const Size& a, const Size& b, const Message& message) {
  if (a == b) return a;
  const auto is_bare = [&](const Size& size) {
    return size.constant() ||
           (size.is_variable() && std::ranges::count(function_.derived_sizes, size, &DerivedSize::variable) == 0);
  };
  if (is_bare(a) && is_bare(b)) throw Error("{}", message);
  // Sizes that provably differ are still left to the call, so that what compiles does not depend on the prover.
  const auto [first, second] = std::minmax(a, b);  // one order, so that a pair is checked once
  if (!provably_equal(a, b)) check_bounds(elementwise(Op::Equal, {number(first).value, number(second).value}), message);
  return is_bare(b) ? b : a;
}

Shape Tracer::broadcast_shapes(std::span<const Shape> shapes, const Message& message) {
  Shape common;
  for (const Shape& shape : shapes) {
    if (shape.size() > common.size()) common.insert(common.begin(), shape.size() - common.size(), 1);
    auto joint = common.end() - static_cast<ptrdiff_t>(shape.size());
    for (const Size& size : shape) {
      if (size != 1) *joint = *joint == 1 ? size : agree(*joint, size, message);
      ++joint;
    }
  }
  return common;
}

Value Tracer::broadcast_to(Value x, const Shape& shape, const Message& message) {
  if (std::cmp_greater(x.rank(), shape.size())) throw Error("{}", message);
  Shape own(shape.end() - x.rank(), shape.end());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] == 1)
      own[axis] = 1;
    else
      agree(x.shape()[axis], own[axis], message);
  }
  return broadcast(relabel(x, own), shape);
}

void Tracer::check_fits(Value x, DType dtype) {
  if (x.type().origin != Origin::Weak || !is_integer(x.dtype()) || !is_integer(dtype)) return;
  const Message message =
      "the Python integer " + spell_object(Number{x}) + Message::plain(text(" does not fit in {}", dtype));
  if (const Literal* literal = literal_of(x)) {
    check(truth(fits(std::get<Integer>(*literal), dtype)).value, message);
  } else if (dtype != DType::I64 && is_immediate(x)) {
    const Size whole = size(Number{x});
    check(holds(whole - static_cast<int64_t>(lowest(dtype))), message);
    if (dtype != DType::U64) check(holds(static_cast<int64_t>(highest(dtype)) - whole), message);
  }
}

Value Tracer::convert(Value x, DType dtype, Origin origin) {
  check_fits(x, dtype);
  if (const Literal* literal = literal_of(x)) return constant(graph(), *literal, dtype, origin);
  if (x.op() == Op::SizeValue && dtype == DType::I64) return size_value(graph(), x.attributes().size, origin);
  // Arithmetic on f16 and bf16 stays in f32 until it is cast or written, even to the type that it has.
  const bool is_unrounded = x.op() != Op::Cast && x.op() != Op::Matmul && kind(x.op()) != OpKind::Leaf;
  if (is_half(dtype) && is_unrounded && x.type() == Type{dtype, x.shape(), origin})
    return graph().add({Op::Cast, {x}, x.type()});
  return cast(x, dtype, origin);
}

Object Tracer::guarded(Value condition, const std::function<Object()>& body) {
  const Value outer = guard_;
  guard_ = outer ? elementwise(Op::BitAnd, {outer, condition}) : condition;
  const Finally restore([&] { guard_ = outer; });
  return body();
}

void Tracer::require_unguarded() const {
  if (guard_) throw NeedsBranch();
}

}  // namespace ingot::frontend
