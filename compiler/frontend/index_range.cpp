#include "compiler/frontend/index_range.h"

#include <algorithm>

#include "ir/build.h"
#include "ir/index_map.h"

namespace ingot::frontend {
namespace {

// Both are inclusive, and either may be unknown.
struct Limits {
  std::optional<Size> low, high;
};

std::optional<Limits> constant_limits(Value x) {
  while (x.op() == Op::Reshape || x.op() == Op::Transpose) x = x[0];
  if (x.op() != Op::Array || x.type().count() == 0 || x.dtype() == DType::U64) return std::nullopt;
  const Array& array = *x.attributes().array;
  Integer low = highest(DType::I64);
  Integer high = -low;
  for (int64_t i = 0; i < array.count(); ++i) {
    const Integer element = std::get<Integer>(array.get(i));
    low = std::min(low, element);
    high = std::max(high, element);
  }
  return Limits{static_cast<int64_t>(low), static_cast<int64_t>(high)};
}

std::optional<Size> sum(const std::optional<Size>& a, const std::optional<Size>& b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

Limits scaled(Limits limits, const Size& factor) {
  if (provably_nonnegative(-factor))
    std::swap(limits.low, limits.high);
  else if (!provably_nonnegative(factor))
    return {};
  for (std::optional<Size>* limit : {&limits.low, &limits.high})
    if (*limit) *limit = **limit * factor;
  return limits;
}

Limits limits_of(Value x, int depth = 0) {
  constexpr int deepest = 8;
  if (!is_integer(x.dtype()) || depth > deepest) return {};
  if (const auto size = size_of(x)) return {size, size};
  if (auto limits = constant_limits(x)) return *limits;
  if (x.dtype() == DType::U64) return {};
  if (x.dtype() != DType::I64)
    return {static_cast<int64_t>(lowest(x.dtype())), static_cast<int64_t>(highest(x.dtype()))};
  const auto of = [&](int operand) { return limits_of(x[operand], depth + 1); };
  const auto added = [](const Limits& a, const Limits& b) { return Limits{sum(a.low, b.low), sum(a.high, b.high)}; };
  switch (x.op()) {
    case Op::Iota:
    case Op::Argsort: return {0, x.shape().back() - 1};
    case Op::ArgReduce: return {0, product(reduced_shape(x)) - 1};
    case Op::Cast:
    case Op::Broadcast:
    case Op::Reshape:
    case Op::Transpose:
    case Op::Shear:
    case Op::Roll:
    case Op::Extend:
    case Op::Slice: return of(0);
    case Op::Add: return added(of(0), of(1));
    case Op::Subtract: return added(of(0), scaled(of(1), -1));
    case Op::Multiply:
      for (const int side : {0, 1})
        if (const auto factor = size_of(x[side])) return scaled(of(1 - side), *factor);
      return {};
    default: return {};
  }
}

}  // namespace

Positions resolve_positions(Tracer& tracer, Value index, const Size& extent, const Message& axis) {
  const auto number = [&](const Size& size) { return tracer.number(size).value; };
  const auto [low, high] = limits_of(index);
  Value position = cast(index, DType::I64, index.type().origin == Origin::Sizes ? Origin::Sizes : Origin::Data);
  if (!low || !provably_nonnegative(*low))
    position = where(elementwise(Op::Less, {position, number(0)}), position + number(extent), position);

  if (constant_limits(index) && low && high) {
    const auto check = [&](const Size& extreme, const Size& margin) {
      tracer.check(tracer.holds(margin), "index " + Message::of(extreme) + " is out of range for " + axis);
    };
    check(*high, extent - 1 - *high);
    check(*low, extent + *low);
    return {position, {}};
  }
  if (low && high && provably_nonnegative(extent + *low) && provably_nonnegative(extent - 1 - *high))
    return {position, {}};
  const Value is_valid = elementwise(Op::BitAnd, {elementwise(Op::LessEqual, {number(0), position}),
                                                  elementwise(Op::Less, {position, number(extent)})});
  tracer.require(is_valid, Assertion::Kind::OutOfRange, "an index is out of range for " + axis);
  return {position, is_valid};
}

}  // namespace ingot::frontend
