#include "passes/fuse/strips.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "ir/gpu.h"
#include "ir/strips.h"
#include "ir/tile_copy.h"
#include "passes/fuse/colours.h"
#include "passes/fuse/trace.h"

namespace ingot {
namespace {

using Kind = TileOp::Kind;

constexpr int64_t longest_whole_strip = 8;
// These bound the time that it takes to trace a kernel.
constexpr size_t most_traced_ops = 400;
constexpr size_t most_readers = 4;
// A strip costs registers, threads and compile time. One along a short axis also gives up wide accesses.
constexpr double worthwhile = 0.97;
constexpr double worthwhile_if_short = 0.8;

bool is_at_most(const Size& extent, int64_t longest) { return extent.constant() > 1 && extent.constant() <= longest; }

// Whether this axis's points all load a row that each point of the grid's last axis has to itself, as for distances.
bool has_common_rows(const TileProgram& program, const Size& axis) {
  const Size last = program.indices_with(TileAxis::Role::Grid).back();
  const auto is_common = [&](int op) {
    return program.ops[op].kind == Kind::Load && program.ops[op].varies && program.varies_along(op, last) &&
           !program.varies_along(op, axis);
  };
  return program.axes.back().role == TileAxis::Role::Row &&
         std::ranges::any_of(std::views::iota(0, static_cast<int>(program.ops.size())), is_common);
}

// The loads of such a row in a map, where it is unrolled.
int64_t count_common_components(const TileProgram& program, const Size& axis) {
  const auto is_common = [&](const TileOp& op) {
    const auto is_along = [](const Size& along) { return [&along](const Size& at) { return depends_on(at, along); }; };
    return op.kind == Kind::Load && op.index.size() > 1 && op.index.back().constant() &&
           std::ranges::any_of(op.index, is_along(program.axes.back().index)) &&
           std::ranges::none_of(op.index, is_along(axis));
  };
  return program.passes_over_row() == 0 ? std::ranges::count_if(program.ops, is_common) : 0;
}

std::vector<int> strips_for(const TileProgram& program, const TileAxis& axis) {
  if (axis.role != TileAxis::Role::Grid) return {};
  // Planes, unlike the components of a point, keep their accesses wide.
  const int64_t longest = &axis == &program.axes.back() ? longest_whole_strip : 2 * longest_whole_strip;
  if (is_at_most(axis.extent(), longest)) return {static_cast<int>(*axis.extent().constant())};
  if (has_common_rows(program, axis.index)) return {4, 8};
  constexpr int64_t few_components = 4;  // fewer are as cheap to load as to share
  if (const int64_t common = count_common_components(program, axis.index); common >= few_components)
    return {common > few_components ? 8 : 4};
  if (&axis != &program.axes.back())
    return count_shifted_loads(program, axis.index) > 0 ? std::vector{4, 8} : std::vector<int>();
  // Along the unit-stride axis a strip scatters a warp's accesses, which only a long filter makes up for.
  constexpr int64_t long_filter = 8;
  const auto is_shifted = [&](const TileAxis& other) { return count_shifted_loads(program, other.index) > 0; };
  const bool pays = count_shifted_loads(program, axis.index) >= long_filter &&
                    std::none_of(program.axes.begin(), program.axes.end() - 1, is_shifted);
  return pays ? std::vector{4} : std::vector<int>();
}

// Whether the axis only shifts some of a reduction's loads along the row, as the taps do in a filter's gradient.
bool counts_taps(const TileProgram& program, const TileAxis& axis) {
  const auto is_shifted = [&](const TileOp& op) {
    return op.kind == Kind::Load && std::ranges::any_of(op.index, [&](const Size& position) {
             return stride_along(position, axis.index) && depends_on(position, axis.index) &&
                    program.varies_along_row(position);
           });
  };
  return axis.role == TileAxis::Role::Grid && is_short(axis.extent()) && std::ranges::any_of(program.ops, is_shifted);
}

// The estimate does not see that lanes would otherwise follow the taps. Says whether there are any.
bool unroll_taps(TileProgram& program) {
  constexpr int64_t most_taps = 32;
  int64_t taps = 1;
  for (TileAxis& axis : program.axes | std::views::reverse) {
    if (!counts_taps(program, axis)) continue;
    const int64_t more = taps * *axis.extent().constant();
    if (more > most_taps || more * program.ops.size() > most_unrolled_ops) break;
    axis.strip = static_cast<int>(*axis.extent().constant());
    taps = more;
  }
  return taps > 1;
}

// The same work with an axis cut into equal pieces, which all make one strip. Null, unless some mask along it may tell
// them apart, as for the halves of a concatenation.
std::optional<TileProgram> in_pieces(const TileProgram& program, size_t position, int pieces) {
  const TileAxis& axis = program.axes[position];
  const Size length = floor_divide(axis.extent(), pieces);
  const auto is_mask = [&](const TileOp& op) { return depends_on(op.guard, axis.index); };
  if (axis.role != TileAxis::Role::Grid || length * pieces != axis.extent() ||
      provably_nonnegative(warp_size - 1 - length) || std::ranges::none_of(program.ops, is_mask))
    return std::nullopt;
  const Size piece = Size::index("piece", pieces);
  const Size within = Size::index(axis.index.atom()->name, length);
  TileProgram cut = outline_of(program);
  cut.axes[position] = {within};
  cut.axes.insert(cut.axes.begin() + static_cast<ptrdiff_t>(position), {.index = piece, .strip = pieces});
  TileCopier(cut).copy_stores(program, {axis.index}, {piece * length + within});
  return cut;
}

int64_t count_masks(const TileProgram& program) {
  return std::ranges::count_if(program.ops, [](const TileOp& op) { return op.guard.varies(); });
}

// Gives the seconds of the program as it leaves it.
double try_pieces(TileProgram& program, double seconds, const CostModel& cost, Place place) {
  constexpr int most_pieces = 4;
  for (size_t position = 0; position < program.axes.size(); ++position) {
    for (int pieces = 2; pieces <= most_pieces; ++pieces) {
      std::optional<TileProgram> cut = in_pieces(program, position, pieces);
      if (!cut) continue;
      const TileProgram unrolled = with_strips_unrolled(*cut);
      const double own = cost.seconds(unrolled, place);
      if (count_masks(unrolled) >= count_masks(program) || own > seconds * worthwhile) continue;
      program = *std::move(cut);
      return own;
    }
  }
  return seconds;
}

class Recomputing {
 public:
  Recomputing(const Function& function, const CostModel& cost, NodeMap<bool>& is_anchor)
      : cost_(cost), is_anchor_(is_anchor), users_(*function.graph), is_copied_(*function.graph) {
    for (const Value node : live_nodes(function))
      for (const Value operand : node->operands) users_[operand].push_back(node);
    for (const Output& output : function.outputs) is_copied_[output.value] = true;
    for (const Assertion& assertion : function.assertions) is_copied_[assertion.holds] = true;
  }

  void try_to_drop(Value anchor) {
    const std::set<Value> readers = readers_if_worth_trying(anchor);
    if (readers.empty()) return;
    const Estimate own = estimate(anchor);
    double stored = own.seconds;
    for (const Value reader : readers) {
      const Estimate& known = estimate(reader);
      if (known.ops + known.reads.count(anchor) * own.ops > 4 * most_traced_ops) return;
      stored += known.seconds;
    }

    is_anchor_[anchor] = false;
    std::map<Value, Estimate> fused;
    double recomputed = 0;
    for (const Value reader : readers) {
      const Estimate& made = fused[reader] = make_estimate(reader);
      recomputed += made.ops > most_traced_ops ? stored : made.seconds;
    }
    is_anchor_[anchor] = recomputed >= stored;
    if (!is_anchor_[anchor])
      for (auto& [reader, made] : fused) estimates_[reader] = std::move(made);
  }

 private:
  // Of an anchor as a kernel of its own.
  struct Estimate {
    double seconds = 0;
    size_t ops = 0;
    std::multiset<Value> reads;
  };

  static bool spreads(Value node) {
    return node.op() == Op::Slice || node.op() == Op::Shear || node.op() == Op::Roll || node.op() == Op::Extend ||
           node.op() == Op::Update || (node.op() == Op::Broadcast && std::ranges::any_of(node.shape(), is_short));
  }

  // None, unless all are plain kernels and one of them reads it at several points.
  std::set<Value> readers_if_worth_trying(Value anchor) const {
    std::set<Value> readers;
    std::set<Value> between;
    for (std::vector<Value> open{anchor}; !open.empty();) {
      const Value node = open.back();
      open.pop_back();
      if (is_copied_[node]) return {};
      for (const Value user : users_[node]) {
        if (kind(user.op()) > OpKind::Reduction) return {};
        if (is_anchor_[user]) readers.insert(user);
        if (!is_anchor_[user] && between.insert(user).second) open.push_back(user);
      }
    }
    const bool is_spread = std::ranges::any_of(between, spreads);
    return is_spread && readers.size() <= most_readers ? readers : std::set<Value>();
  }

  Estimate make_estimate(Value anchor) const {
    TileProgram program = program_alone({anchor}, is_anchor_);
    Estimate made{.ops = program.ops.size()};
    for (const TileOp& op : program.ops)
      if (op.kind == Kind::Load) made.reads.insert(op.node);
    made.seconds = choose_strips(program, cost_, anchor.place());
    return made;
  }

  const Estimate& estimate(Value anchor) {
    if (!estimates_.contains(anchor)) estimates_[anchor] = make_estimate(anchor);
    return estimates_.at(anchor);
  }

  const CostModel& cost_;
  NodeMap<bool>& is_anchor_;
  NodeMap<std::vector<Value>> users_;
  NodeMap<bool> is_copied_;
  std::map<Value, Estimate> estimates_;
};

}  // namespace

bool is_short(const Size& extent) { return is_at_most(extent, longest_whole_strip); }

double choose_strips(TileProgram& program, const CostModel& cost, Place place) {
  const double plain = cost.seconds(program, place);
  if (!can_have_strips(program) || program.ops.size() > most_traced_ops) return plain;
  if (unroll_taps(program)) return cost.seconds(program, place);
  double best = plain;
  std::vector<TileAxis> chosen = program.axes;
  for (TileAxis& axis : program.axes) {
    for (const int strip : strips_for(program, axis)) {
      axis.strip = strip;
      const TileProgram unrolled = with_strips_unrolled(program);
      const double seconds = cost.seconds(unrolled, place);
      const bool widens_accesses = place == Place::Device && is_quicker_unrolled(program, axis);
      const double bar = widens_accesses             ? 1 / worthwhile
                         : axis.has_several_strips() ? worthwhile
                                                     : worthwhile_if_short;
      if (unrolled.ops.size() > most_unrolled_ops || seconds > best * bar) break;
      best = seconds;
      chosen = program.axes;
    }
    axis.strip = 1;
  }
  program.axes = std::move(chosen);
  return has_strips(program) ? best : try_pieces(program, plain, cost, place);
}

void recompute_in_strips(const Function& function, const CostModel& cost, const std::vector<Value>& chosen,
                         NodeMap<bool>& is_anchor) {
  Recomputing recomputing(function, cost, is_anchor);
  for (const Value anchor : chosen | std::views::reverse) recomputing.try_to_drop(anchor);
}

}  // namespace ingot
