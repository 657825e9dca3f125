#include "passes/differentiate/sweeps.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "ir/index_map.h"
#include "passes/differentiate/rules.h"
#include "passes/differentiate/sum.h"
#include "passes/rules.h"

namespace ingot::derivatives {
namespace {

// Windows of one shape, each of which begins where the one before ends.
struct Sweep {
  int axis;
  bool ascends;  // with the counter
};

std::optional<Sweep> sweep_of(Value update, const Region& loop) {
  if (update.op() != Op::Update || loop.counter == 0 || !keeps_its_shape(update[1], loop)) return std::nullopt;
  const std::optional<Motion> motion = motion_of(update, loop.counter);
  if (!motion || update.attributes().steps[motion->axis] != 1) return std::nullopt;
  const Size& length = update[1].shape()[motion->axis];
  if (motion->pace != length && motion->pace != -length) return std::nullopt;
  return Sweep{motion->axis, motion->pace == length};
}

// The windows of all trips, if one sweeps and leaves nothing behind that the others touch.
std::optional<Band> band_behind(Value update, const std::vector<Value>& all, const Region& loop) {
  const std::optional<Sweep> sweep = sweep_of(update, loop);
  const auto lies_ahead = [&](Value other) {
    return other == update || (sweep->ascends == loop.counts_down ? lies_before(other, update, sweep->axis)
                                                                  : lies_before(update, other, sweep->axis));
  };
  if (!sweep || !std::ranges::all_of(all, lies_ahead)) return std::nullopt;
  Band band{update.attributes().starts, update.attributes().steps, update[1].shape()};
  Size& start = band.starts[sweep->axis];
  start = substitute(start, Index{loop.counter}, Index{sweep->ascends ? 0 : *loop.trips - 1});
  band.shape[sweep->axis] = band.shape[sweep->axis] * *loop.trips;
  return band;
}

}  // namespace

bool is_written_in_parts(const Output& output, const Region& loop) {
  const Value beneath = beneath_writes(output.value);
  if (loop.is_branch || beneath.op() != Op::Parameter || beneath.attributes().parameter != output.parameter)
    return false;
  for (Value write = output.value; write != beneath; write = write[0])
    if (write.op() == Op::Scatter || (loop.counter != 0 && moves(write, {loop.counter}))) return true;
  return false;
}

std::vector<Value> parts_read(const Region& loop) {
  std::set<Value> carries;
  for (const Output& output : loop.body.function.outputs)
    if (is_written_in_parts(output, loop)) carries.insert(beneath_writes(output.value));
  std::vector<Value> parts = carries.empty() ? std::vector<Value>() : live_nodes(loop.body.function);
  std::erase_if(parts, [&](Value node) {
    return (node.op() != Op::Slice && node.op() != Op::Gather) || !carries.contains(beneath_writes(node[0])) ||
           !keeps_its_shape(node, loop);
  });
  return parts;
}

Value stored_once(Value next, Value sum, const Region& loop) {
  if (!sweep_of(next, loop) || next[0] != sum || next[1].op() != Op::Add) return next;
  for (const int side : {0, 1})
    if (next[1][side] == window_of(sum, next)) return rebuild(next.graph(), next, {sum, next[1][1 - side]});
  return next;
}

Value Band::cleared_in(Value whole) const {
  return update(whole, zeros(whole.graph(), {whole.dtype(), shape}), starts, steps);
}

std::optional<Band> clear_afterwards(Value& next, Value sum, const Region& backward) {
  std::vector<Value> updates;  // first to last, without those that a later one overwrites
  Value rest = next;
  for (; rest.op() == Op::Update; rest = rest[0])
    if (std::ranges::none_of(updates, [&](Value later) { return is_same_window(rest, later); }))
      updates.insert(updates.begin(), rest);
  if (rest != sum) return std::nullopt;
  const auto clears = std::ranges::find_if(updates, [](Value update) { return match(update[1], 0); });
  const std::optional<Band> band = clears != updates.end() ? band_behind(*clears, updates, backward) : std::nullopt;
  if (band) updates.erase(clears);
  next = sum;
  for (const Value update : updates) next = rebuild(sum.graph(), update, {next, update[1]});
  return band;
}

}  // namespace ingot::derivatives
