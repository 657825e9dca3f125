#include "passes/fuse/settle.h"

#include <algorithm>

#include "ir/build.h"

namespace ingot {

Value settle(Value value, Place place) {
  if (value.place() != Place::Open) return value;
  Node node = *value;
  for (Value& operand : node.operands) operand = settle(operand, place);
  const bool is_immediate = kind(node.op) != OpKind::View && value.rank() == 0 &&
                            std::ranges::all_of(node.operands, [](Value x) { return x.place() == Place::Immediate; });
  node.place = is_immediate ? Place::Immediate : place;
  return value.graph().add(std::move(node));
}

bool is_swap(Value x) { return x.op() == Op::Transpose && x.attributes().axes == swap_last_axes(x).attributes().axes; }

Value swapped(Value x) { return is_swap(x) ? x[0] : swap_last_axes(x); }

}  // namespace ingot
