#include "compiler/frontend/operators.h"

#include "compiler/frontend/arithmetic.h"
#include "compiler/frontend/subscript.h"
#include "compiler/frontend/work.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

using syntax::Operator;

constexpr int64_t longest_sequence = 1 << 18;
constexpr size_t steps_for_a_position = 6;

// `a > b` is `b < a`.
Op primitive(Operator op) {
  switch (op) {
    case Operator::Add: return Op::Add;
    case Operator::Subtract: return Op::Subtract;
    case Operator::Multiply: return Op::Multiply;
    case Operator::Divide: return Op::Divide;
    case Operator::FloorDivide: return Op::FloorDivide;
    case Operator::Modulo: return Op::Remainder;
    case Operator::Power: return Op::Power;
    case Operator::ShiftLeft: return Op::ShiftLeft;
    case Operator::ShiftRight: return Op::ShiftRight;
    case Operator::BitAnd: return Op::BitAnd;
    case Operator::BitOr: return Op::BitOr;
    case Operator::BitXor: return Op::BitXor;
    case Operator::Negate: return Op::Negative;
    case Operator::Invert: return Op::Invert;
    case Operator::Less:
    case Operator::Greater: return Op::Less;
    case Operator::LessEqual:
    case Operator::GreaterEqual: return Op::LessEqual;
    case Operator::Equal: return Op::Equal;
    case Operator::NotEqual: return Op::NotEqual;
    default: bug("the operator {} is no primitive", op);
  }
}

bool is_python_number(const Object& object) { return object.is<Number>() && !object.get<Number>()->from_numpy; }

// Python's bool is an int, except that & | ^ of two stay bool.
Value counted(Tracer& tracer, Value x) {
  return x.dtype() == DType::Bool ? tracer.convert(x, DType::I64, Origin::Weak) : x;
}

Value both(Tracer& tracer, Op op, Value a, Value b) {
  const bool decisive = op == Op::BitOr;
  if (known_truth(a)) return known_truth(a) == decisive ? a : b;
  if (known_truth(b)) return known_truth(b) == decisive ? b : a;
  return apply(tracer, op, {a, b});
}

// Where NumPy would give an infinity or NaN, Python raises or goes over to complex numbers.
void check_power(Tracer& tracer, Value base, Value exponent) {
  if (is_complex(base.dtype()) || is_complex(exponent.dtype())) return;
  const Value zero = tracer.number(Size(0)).value;
  const auto test = [&](Op op, Value a, Value b) { return apply(tracer, op, {a, b}); };
  const auto forbid = [&](Value a, Value b, const char* why) {
    tracer.check(apply(tracer, Op::Invert, {both(tracer, Op::BitAnd, a, b)}), Message::plain(why));
  };
  forbid(test(Op::Equal, base, zero), test(Op::Less, exponent, zero),
         "division by zero: 0 cannot be raised to a negative power");
  forbid(test(Op::Less, base, zero), test(Op::Less, apply(tracer, Op::Floor, {exponent}), exponent),
         "a fractional power of a negative number is complex; make the base complex");
}

Object on_python_numbers(Tracer& tracer, Op op, Value a, Value b) {
  if (op != Op::BitAnd && op != Op::BitOr && op != Op::BitXor) {
    a = counted(tracer, a);
    b = counted(tracer, b);
  }
  const bool divides = op == Op::Divide || op == Op::FloorDivide || op == Op::Remainder;
  if (divides && tracer.is_immediate(b)) tracer.check(tracer.condition(Number{b}), Message::plain("division by zero"));
  if ((op == Op::ShiftLeft || op == Op::ShiftRight) && is_integer(b.dtype()) && tracer.is_immediate(b))
    tracer.check(tracer.holds(tracer.size(Number{b})), Message::plain("negative shift count"));
  if (const auto exponent = size_of(b); op == Op::Power && exponent && exponent->bounds().high < 0)
    b = tracer.convert(b, DType::F64, Origin::Weak);
  if (op == Op::Power && tracer.is_immediate(a) && tracer.is_immediate(b)) check_power(tracer, a, b);
  return Number{apply(tracer, op, {a, b})};
}

// Python's == as a truth value.
Value equal(Tracer& tracer, const Object& a, const Object& b, Walk& walk, size_t depth = 0) {
  walk.visit(depth);
  if (a.is_numeric() && b.is_numeric()) return tracer.condition(binary(tracer, Operator::Equal, a, b));
  if (a.is<TypeName>() && b.is<TypeName>()) return tracer.truth(tracer.dtype(a) == tracer.dtype(b)).value;
  if (a.is<TypeName>() && b.is<Message>()) return tracer.truth(numpy_name(tracer.dtype(a)) == to_text(b)).value;
  if (a.is<Message>() && b.is<TypeName>()) return equal(tracer, b, a, walk, depth);
  const auto* left = a.get<Sequence>();
  const auto* right = b.get<Sequence>();
  if (left == nullptr || right == nullptr) return tracer.truth(is_same_object(a, b)).value;

  Value all = tracer.truth(left->is_list == right->is_list && left->items->size() == right->items->size()).value;
  for (size_t i = 0; i < left->items->size() && known_truth(all) != false; ++i)
    all = both(tracer, Op::BitAnd, all, equal(tracer, (*left->items)[i], (*right->items)[i], walk, depth + 1));
  return all;
}

Value contains(Tracer& tracer, const Object& container, const Object& item) {
  if (container.is<Message>()) return tracer.truth(to_text(container).find(to_text(item)) != std::string::npos).value;
  Value any = tracer.truth(false).value;
  Walk walk;
  for (const Object& candidate : items_of(tracer, container))
    any = both(tracer, Op::BitOr, any, equal(tracer, item, candidate, walk));
  return any;
}

Object repeated(const Sequence& sequence, int64_t times) {
  check_sequence_length(times);
  check_sequence_length(times * std::ssize(*sequence.items));
  spend_work(std::max<int64_t>(times, 0) * std::max<size_t>(sequence.items->size(), 1));
  auto items = std::make_shared<Objects>();
  for (int64_t i = 0; i < times; ++i) items->insert(items->end(), sequence.items->begin(), sequence.items->end());
  return Sequence{items, sequence.is_list};
}

std::optional<Object> on_containers(Tracer& tracer, Operator op, const Object& left, const Object& right) {
  const auto* first = left.get<Sequence>();
  const auto* second = right.get<Sequence>();
  Walk walk;
  if (op == Operator::Equal) return Number{equal(tracer, left, right, walk)};
  if (op == Operator::NotEqual) return unary(tracer, Operator::Not, Number{equal(tracer, left, right, walk)});
  if (op == Operator::Multiply && first != nullptr) return repeated(*first, tracer.integer(right));
  if (op == Operator::Multiply && second != nullptr) return repeated(*second, tracer.integer(left));
  if (op == Operator::Add && left.is<Message>() && right.is<Message>()) {
    check_sequence_length(std::ssize(left.get<Message>()->pattern) + std::ssize(right.get<Message>()->pattern));
    return *left.get<Message>() + *right.get<Message>();
  }
  if (op != Operator::Add || first == nullptr || second == nullptr || first->is_list != second->is_list) return {};
  check_sequence_length(std::ssize(*first->items) + std::ssize(*second->items));
  spend_work(first->items->size() + second->items->size());
  auto items = std::make_shared<Objects>(*first->items);
  items->insert(items->end(), second->items->begin(), second->items->end());
  return Sequence{items, first->is_list};
}

Object select_within(Tracer& tracer, Value condition, const Object& a, const Object& b, Walk& walk, size_t depth) {
  walk.visit(depth);
  if (is_same_object(a, b)) return a;
  const auto* left = a.get<Sequence>();
  const auto* right = b.get<Sequence>();
  if (left != nullptr && right != nullptr && left->items->size() == right->items->size()) {
    Objects items = *left->items;
    for (size_t i = 0; i < items.size(); ++i)
      items[i] = select_within(tracer, condition, items[i], (*right->items)[i], walk, depth + 1);
    return Sequence{std::make_shared<Objects>(std::move(items)), left->is_list, left->fields};
  }
  const Message message = Message::plain(
      text("the condition is known only at the call, so both choices need one type, but they are {} and {}",
           describe(a), describe(b)));
  if (!a.is_numeric() || !b.is_numeric()) throw Error("{}", message);
  const Value x = tracer.value(a);
  const Value y = tracer.value(b);
  if (x.rank() != y.rank() || (a.is<Tensor>() && b.is<Tensor>() && x.dtype() != y.dtype())) throw Error("{}", message);
  for (int axis = 0; axis < x.rank(); ++axis) tracer.agree(x.shape()[axis], y.shape()[axis], message);
  const Value chosen = apply(tracer, Op::Where, {condition, x, y});
  if (a.is<Number>() && b.is<Number>()) return Number{chosen, !is_python_number(a) || !is_python_number(b)};
  std::vector<Tensor> candidates;
  for (const Object* choice : {&a, &b})
    if (choice->is<Tensor>()) candidates.push_back(*choice->get<Tensor>());
  return Tensor::one_of(chosen, candidates);
}

Objects characters(std::string_view utf8) {
  const auto is_continuation = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; };
  Objects items;
  while (!utf8.empty()) {
    spend_work();
    size_t length = 1;
    while (length < utf8.size() && is_continuation(utf8[length])) ++length;
    items.emplace_back(Message::plain(utf8.substr(0, length)));
    utf8.remove_prefix(length);
  }
  return items;
}

}  // namespace

void check_sequence_length(int64_t length) {
  if (length > longest_sequence)
    throw Error("a sequence or an unrolled loop can have {} items, but this has {}", longest_sequence, length);
}

Object unary(Tracer& tracer, Operator op, const Object& operand) {
  if (op == Operator::Not) return Number{apply(tracer, Op::Invert, {tracer.condition(operand)})};
  if (!operand.is_numeric()) throw Error("unary {} is not defined for {}", op, describe(operand));
  Value x = tracer.value(operand);
  if (is_python_number(operand)) x = counted(tracer, x);
  if (op != Operator::Plus) x = apply(tracer, primitive(op), {x});
  return is_python_number(operand) ? Number{x} : make_result(x);
}

Object binary(Tracer& tracer, Operator op, const Object& left, const Object& right) {
  if (op == Operator::Is || op == Operator::IsNot)
    return tracer.truth(is_same_object(left, right) == (op == Operator::Is));
  if (op == Operator::In) return Number{contains(tracer, right, left)};
  if (op == Operator::NotIn) return unary(tracer, Operator::Not, Number{contains(tracer, right, left)});

  const auto is_operand = [](const Object& x, const Object& other) {
    return x.is_numeric() || (other.is<Tensor>() && (x.is<Sequence>() || x.is<Range>()));
  };
  if (!is_operand(left, right) || !is_operand(right, left)) {
    if (auto result = on_containers(tracer, op, left, right)) return *result;
    throw Error("{} is not defined for {} and {}", op, describe(left), describe(right));
  }
  Value a = tracer.value(left);
  Value b = tracer.value(right);
  if (op == Operator::Greater || op == Operator::GreaterEqual) std::swap(a, b);
  if (is_python_number(left) && is_python_number(right)) return on_python_numbers(tracer, primitive(op), a, b);
  // NumPy's operator, unlike its function, takes this power as a root, which differs at -0 and -inf.
  if (op == Operator::Power && b == tracer.number(Literal(0.5)).value && is_inexact(a.dtype()))
    return make_result(apply(tracer, Op::Sqrt, {a}));
  return make_result(apply(tracer, primitive(op), {a, b}));
}

Object select(Tracer& tracer, Value condition, const Object& a, const Object& b) {
  Walk walk;
  Object chosen = select_within(tracer, condition, a, b, walk, 0);
  tracer.list_copies().note(chosen, a);
  tracer.list_copies().note(chosen, b);
  return chosen;
}

Items lazy_items(Tracer& tracer, const Object& iterable) {
  if (const auto* items = iterable.get<Items>()) return *items;
  if (const auto* range = iterable.get<Range>())
    return make_items(range->length(), [&tracer, range = *range](const Size& i) -> Object {
      spend_work(steps_for_a_position);
      return tracer.number(range.start + range.step * i);
    });
  const auto* tensor = iterable.get<Tensor>();
  if (tensor == nullptr || tensor->type().rank() == 0) throw Error("{} has no items to go through", describe(iterable));
  return make_items(tensor->type().shape[0],
                    [&tracer, iterable](const Size& i) { return get_item(tracer, iterable, tracer.number(i)); });
}

Objects items_of(Tracer& tracer, const Object& iterable) {
  if (const auto* sequence = iterable.get<Sequence>()) {
    spend_work(sequence->items->size());
    return *sequence->items;
  }
  if (iterable.is<Message>()) return characters(to_text(iterable));
  const auto [length, at] = lazy_items(tracer, iterable);
  if (!length.constant())
    throw Error("the number of these items must be known at compile time, but it is {}", length)
        .hint("use a for statement, or fix a size with --bind NAME=VALUE");
  check_sequence_length(*length.constant());
  Objects items;
  for (int64_t i = 0; i < *length.constant(); ++i) items.push_back((*at)(i));
  return items;
}

}  // namespace ingot::frontend
