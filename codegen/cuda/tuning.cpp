#include "codegen/cuda/tuning.h"

#include <algorithm>
#include <bit>

#include "codegen/cuda/crossing.h"
#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

constexpr int redealt_bytes = 64;  // for each thread
constexpr int most_points = 16;
// More unrolled work than this only costs compile time.
constexpr int most_instructions = 2500;

int floor_power(int n) { return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(n, 1)))); }

}  // namespace

int affordable_points(const TileProgram& program, int passes) {
  int instructions = 1;
  for (const TileOp& op : program.ops) {
    const int once = op.kind == TileOp::Kind::Map
                         ? info(op.op).cost * std::max(byte_size(op.dtype) / 4, 1) * part_count(op.dtype)
                         : 1;
    instructions += once * (op.varies ? std::max(passes - op.phase, 1) : 1);
  }
  return floor_power(most_instructions / instructions);
}

int Tuning::affordable() const {
  return affordable_points(program_, layout_.is_on_chip ? 1 : static_cast<int>(layout_.passes.size()));
}

int Tuning::most_width() const {
  if (is_in_parts(tier_)) return few_points;
  if (layout_.passes.empty() || layout_.row_is_fastest) return most_points;
  // Each column has accumulators of its own, which meet in shared memory.
  int widest = 4;
  for (const RowPass& pass : layout_.passes)
    for (const CentredSum& sum : pass.centred) widest = std::max(widest, byte_size(program_.ops[sum.value()].dtype));
  return access_bytes / widest;
}

// The neighbours in a stencil come from the cache, so a buffer counts once for each result that a point has.
int Tuning::packets(int bytes, int width) const {
  std::map<int, int> stores;
  int results = 1;
  for (const TileStore& store : program_.stores) results = std::max(results, ++stores[store.buffer]);
  std::map<int, int> loads;
  int all_loads = 0;
  int loaded = 0;
  for (const TileOp& op : program_.ops) {
    if (op.kind != TileOp::Kind::Load || !program_.spans_all_axes(op.index)) continue;
    ++all_loads;
    if (++loads[op.buffer] <= results) loaded += byte_size(op.dtype);
  }
  // Totals take registers too, of which their kernel has twice as many.
  if (has_totals_) {
    for (const TileOp& op : program_.ops) loaded += op.kind == TileOp::Kind::Total ? byte_size(op.dtype) : 0;
    bytes *= 2;
  }
  if (is_long_scan()) bytes *= 2;
  const int points = std::min({floor_power(bytes / std::max(loaded, 4)), floor_power(bytes / std::max(all_loads, 1)),
                               most_redealt_points(), most_points_of_tier(), affordable()});
  return std::max(points / width, 1);
}

// It needs twice the data in flight, since its blocks wait for each other as long as for memory.
bool Tuning::is_long_scan() const { return is_scan_ && !layout_.is_on_chip && !has_wide_offsets(tier_); }

// Addresses take registers too: most with any strides, and more where stores go across or totals lie along columns.
// A scan needs all the points that it can have, to make up for its waits.
int Tuning::most_points_of_tier() const {
  const auto is_across = [&](const TileStore& store) { return goes_across(program_, store); };
  if (is_scan_ && (is_vector(tier_) || (layout_.crosses && std::ranges::none_of(program_.stores, is_across))))
    return 2 * most_points;
  if (has_totals_ && !layout_.row_is_fastest) return most_points / 2;
  return tier_ == Tier::ShortRows || (tier_ == Tier::General && !is_scan_) ? few_points : most_points;
}

// A thread has few predicates. Where loads compete for them, with each other or with masks, each waits for the last.
bool Tuning::gains_from_clamping() const {
  if (layout_.passes.empty()) return false;
  if (has_totals_) return tier_ != Tier::ShortRows;
  if (program_.passes_over_row() > 1) return layout_.passes.back().stores.empty();
  return !is_scan_ && loads_for_each_point(program_).size() > 1;
}

// A block with totals takes many rows in turn, and would have nothing in flight while it stores one. With several
// tensors to load, the registers for that would spill.
bool Tuning::gains_from_loading_ahead() const {
  return has_totals_ && layout_.row_is_fastest && tier_ != Tier::ShortRows && !layout_.passes.back().stores.empty() &&
         loads_for_each_point(program_).size() == 1;
}

// Wide elements take so many registers that, with fewer tests in its way, NVRTC spills or waits between the loads.
bool Tuning::gains_from_whole_packets() const {
  if (!layout_.is_on_chip || tier_ == Tier::ShortRows) return false;
  const auto is_narrow = [&](int op) { return byte_size(program_.ops[op].dtype) <= 4; };
  return std::ranges::all_of(loads_for_each_point(program_), is_narrow) ||
         (is_vector(tier_) && !gains_from_loading_ahead());
}

// A scan spends its time waiting, so it gains from one more block, unless that spills too much.
int Tuning::resident_blocks() const {
  if (layout_.passes.empty() || layout_.is_on_chip || tier_ >= Tier::Large) return 0;
  const RowPass& first = layout_.passes[0];
  if (is_scan_) {
    const DType dtype = program_.ops[first.accumulated[0]].dtype;
    const bool holds_little = layout_.row.packets * layout_.row.width * byte_size(dtype) <= row_bytes;
    return fewest_resident_blocks + (holds_little ? 1 : 0) - (is_complex(dtype) ? 1 : 0);
  }
  return layout_.crosses || !first.centred.empty() ? fewest_resident_blocks : 0;
}

// Values of one type take turns at their shared memory.
int Tuning::most_redealt_points() const {
  std::vector<int> ops = layout_.crosses ? loads_across(program_) : std::vector<int>();
  for (const TileStore& store : program_.stores)
    if (layout_.crosses && goes_across(program_, store)) ops.push_back(store.value);
  if (is_scan_) ops.push_back(layout_.passes[0].accumulated[0]);
  int widest = 1;
  bool is_one_type = true;
  for (const int op : ops) {
    widest = std::max(widest, byte_size(program_.ops[op].dtype));
    is_one_type &= program_.ops[op].dtype == program_.ops[ops[0]].dtype;
  }
  return floor_power(redealt_bytes * (is_long_scan() && is_one_type ? 2 : 1) / widest);
}

}  // namespace ingot::codegen::cuda
