#include "passes/fuse/cost.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "ir/strips.h"

namespace ingot {
namespace {

using Kind = TileOp::Kind;

constexpr Machine gpu{1 / 25e12, 1 / 3e12, 3e-6};
constexpr Machine cpu{1 / 1e11, 1 / 2e10, 1e-7};
constexpr double per_access = 3;            // instructions, with its address
constexpr double per_gathered_access = 16;  // a warp's loads then take many turns at the cache
constexpr double per_guard = 2;

double instructions_of(const TileOp& op) {
  const double guarding = op.guard == 0 ? 0 : per_guard;
  switch (op.kind) {
    case Kind::Immediate: return 0;
    case Kind::Load: return (op.operands.empty() ? per_access : per_gathered_access) + guarding;
    case Kind::Map: return instructions_of(op.op, op.dtype);
    case Kind::Search: return info(Op::Search).cost;
    default: return 1 + guarding;
  }
}

}  // namespace

const Machine& machine_of(Place place) { return place == Place::Device ? gpu : cpu; }

double instructions_of(Op op, DType dtype) { return info(op).cost * std::max(1.0, byte_size(dtype) / 4.0); }

// Every size is taken to be such that the largest parameter has 2^24 elements.
CostModel::CostModel(const Function& function) {
  int most = 1;
  for (const Parameter& parameter : function.parameters) most = std::max(most, degree(parameter.type.count()));
  typical_size_ = std::exp2(24.0 / most);
}

double CostModel::estimate(const Size& size) const { return approximate(size, typical_size_); }

double CostModel::elements(Value node) const {
  double count = 1;
  for (const Size& size : node.shape()) count *= std::max(estimate(size), 1.0);
  return count;
}

double CostModel::seconds(const TileProgram& program, Place place) const {
  const TileProgram unrolled = with_strips_unrolled(program);
  double rows = 1;
  double points = 1;
  for (const TileAxis& axis : unrolled.axes) {
    const double extent = std::max(estimate(axis.extent()), 1.0);
    points *= extent;
    rows *= axis.role == TileAxis::Role::Grid ? extent : 1;
  }

  double instructions = 0;
  double bytes = 0;
  std::map<Value, double> loaded;
  for (const TileOp& op : unrolled.ops) {
    const double times = op.varies || op.reduces() ? points : rows;
    instructions += times * instructions_of(op);
    if (op.kind == Kind::Load) loaded[op.node] += times;
  }
  // An element that is loaded again comes from the cache.
  for (const auto& [node, times] : loaded) bytes += std::min(times, elements(node)) * byte_size(node.dtype());
  for (const TileStore& store : unrolled.stores) {
    instructions += (store.varies ? points : rows) * per_access;
    bytes += (store.varies ? points : rows) * byte_size(unrolled.ops[store.value].dtype);
  }

  // The two overlap, but not in full.
  constexpr double exposed = 0.25;
  const Machine& machine = machine_of(place);
  const auto [less, more] = std::minmax({instructions * machine.per_instruction, bytes * machine.per_byte});
  return more + exposed * less + machine.per_launch;
}

}  // namespace ingot
