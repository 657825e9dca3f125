#include "codegen/cuda/tuning.h"

#include <algorithm>
#include <bit>

#include "codegen/cuda/blocks.h"
#include "codegen/cuda/crossing.h"
#include "codegen/cuda/pairs.h"
#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

constexpr int redealt_bytes = 64;                // for each thread
constexpr int bytes_of_all_shelves = 192 << 10;  // on a multiprocessor of sm_90, beside the blocks' other needs
constexpr int most_points = 16;
// More unrolled work than this only costs compile time.
constexpr int most_instructions = 2500;

}  // namespace

int floor_power(int n) { return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(n, 1)))); }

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

Size has_many_points(const TileProgram& program) {
  return is_negative((1 << 22) - program.extent(Role::Grid) * program.extent(Role::Row));
}

bool holds_one_word(const TileProgram& program) {
  const int passes = program.passes_over_row();
  std::vector<int> last_pass(program.ops.size());
  for (const TileStore& store : program.stores) last_pass[store.value] = passes - 1;
  for (const TileOp& op : program.ops)
    for (const int operand : op.operands)
      if (op.varies) last_pass[operand] = std::max(last_pass[operand], op.phase);
  // What all rows have in common is loaded when it is needed.
  const Index grid = program.indices_with(Role::Grid);
  std::vector<int> bytes(passes);
  for (int op = 0; op < std::ssize(program.ops); ++op) {
    if (!program.ops[op].varies || (!grid.empty() && !program.varies_along(op, grid.back()))) continue;
    for (int pass = program.ops[op].phase; pass < last_pass[op]; ++pass)
      bytes[pass] += byte_size(program.ops[op].dtype);
  }
  return std::ranges::max(bytes) <= 4;
}

// On chip that saves no read. It saves a team a wait, but down columns a thread has many totals, and most centred sums
// are too dear to combine for that.
bool Tuning::gains_from_merged_passes() const {
  if (layout_.is_in_pieces) return false;
  if (layout_.walks) return loads_narrow_elements();
  if (!layout_.is_in_teams || layout_.row_is_fastest) return !layout_.is_on_chip;
  const auto is_cheap = [&](const CentredSum& sum) {
    return sum.is_of_exponentials() && real_dtype(program_.ops[sum.op()].dtype) == DType::F32;
  };
  return std::ranges::all_of(merged_row_passes(program_),
                             [&](const RowPass& pass) { return std::ranges::all_of(pass.centred, is_cheap); });
}

int Tuning::affordable() const {
  const bool streams = !layout_.is_on_chip && !layout_.is_in_teams;
  return affordable_points(program_, streams ? static_cast<int>(layout_.passes.size()) : 1);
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
  // So does the place of each gathered element, and one such is allowed for.
  const auto is_gathered = [&](const TileOp& op) {
    return op.kind == TileOp::Kind::Load && !op.operands.empty() &&
           program_.varies_along(op.operands[0], program_.axes.back().index);
  };
  if (!program_.axes.empty())
    loaded += access_bytes * std::max<int>(std::ranges::count_if(program_.ops, is_gathered) - 1, 0);
  // Totals take registers too, of which their kernel has twice as many.
  if (has_totals_) {
    for (const TileOp& op : program_.ops) loaded += op.kind == TileOp::Kind::Total ? byte_size(op.dtype) : 0;
    bytes *= 2;
  }
  if (needs_twice_the_data()) bytes *= 2;
  const int points = std::min({floor_power(bytes / std::max(loaded, 4)), floor_power(bytes / std::max(all_loads, 1)),
                               most_redealt_points(), most_points_of_tier(), affordable()});
  return std::max(points / width, 1);
}

// A scan's blocks wait for each other as long as for memory.
bool Tuning::needs_twice_the_data() const {
  return is_scan_ && !layout_.is_on_chip && (!has_wide_offsets(tier_) || layout_.is_long_scan);
}

// Addresses take registers too: most with any strides, and more where stores go across or totals lie along columns.
// A scan needs all the points that it can have, to make up for its waits.
int Tuning::most_points_of_tier() const {
  const auto is_across = [&](const TileStore& store) { return goes_across(program_, store); };
  if (layout_.slides) return few_points;
  if (tier_ == Tier::LongOnChip || layout_.is_long_scan) return 2 * most_points;
  if (is_scan_ && (is_vector(tier_) || (layout_.crosses && std::ranges::none_of(program_.stores, is_across))))
    return 2 * most_points;
  if (tier_ == Tier::VectorOnChip && layout_.row_is_fastest && !has_totals_ && loads_two_bytes_or_less())
    return 2 * most_points;
  if (has_totals_ && !layout_.row_is_fastest) return has_short_rows(tier_) ? longest_short_row() : most_points / 2;
  if (layout_.row_is_fastest && is_table_of_pairs(program_)) return few_points;
  return has_short_rows(tier_) || (tier_ == Tier::General && !is_scan_) ? few_points : most_points;
}

// Along several axes, too many warps would have a point of the rim.
bool Tuning::gains_from_interior() const {
  constexpr int few_masks = 2;
  if (program_.axes.size() != 1 || program_.trip.varies() || layout_.orders_strands || tier_ > Tier::Scalar)
    return false;
  const auto is_masked = [&](const TileOp& op) {
    return op.kind == TileOp::Kind::Load && op.guard.varies() && holds_but_for_rim(op.guard, program_.axes[0].index);
  };
  return std::ranges::count_if(program_.ops, is_masked) >= few_masks;
}

// A thread has few predicates. Where loads compete for them, with each other or with masks, each waits for the last.
bool Tuning::gains_from_clamping() const {
  if (layout_.walks) return layout_.is_in_slabs;
  if (layout_.passes.empty())
    return !has_wide_offsets(tier_) && (program_.has(TileOp::Kind::Bind) || is_like_a_stencil());
  if (layout_.has_tail || layout_.is_second_leg) return true;
  if (layout_.is_in_teams) return false;
  if (has_totals_) return !has_short_rows(tier_);
  if (program_.passes_over_row() > 1) return !stores_rows();
  return !is_scan_ && (loads_for_each_point(program_).size() > 1 || is_table_of_pairs(program_));
}

// A sum of exponentials has few instructions to spare for the tests of its points. Other sums gain nothing, and in the
// rarer variants it is not worth a second copy of the loop's body.
bool Tuning::gains_from_peeling() const {
  const bool suits = tier_ == Tier::Vector || tier_ == Tier::Scalar || tier_ == Tier::ColumnMajor;
  return suits && !layout_.has_tail && !layout_.crosses && layout_.passes.size() == 1 &&
         std::ranges::any_of(layout_.passes[0].centred, &CentredSum::is_of_exponentials);
}

// Stores that share a sector are far quicker if they follow each other at once. But a branch skips the work of missing
// points, which a longer row on chip has many of, and takes fewer registers.
bool Tuning::gains_from_predicated_stores() const {
  if (has_short_rows(tier_)) return true;
  if (layout_.is_second_leg) return !has_wide_offsets(tier_);
  if (has_wide_offsets(tier_) || layout_.passes.empty() || layout_.passes[0].accumulated.empty()) return false;
  return !layout_.row_is_fastest || (tier_ == Tier::Scalar && !is_scan_ && stores_wide_elements());
}

// Neighbouring warps share sectors too where a row begins anywhere, and in a loop they drift apart.
bool Tuning::gains_from_storing_in_step() const {
  return tier_ == Tier::Scalar && layout_.row_is_fastest && !layout_.passes.empty() && !is_scan_ &&
         !stores_wide_elements();
}

bool Tuning::is_like_a_stencil() const {
  const auto is_along = [&](int op) {
    return stride_along(program_.ops[op].index[0], program_.axes.back().index) == Size(1);
  };
  return program_.axes.size() > 1 && !program_.trip.varies() &&
         std::ranges::count_if(loads_for_each_point(program_), is_along) > few_points;
}

bool Tuning::loads_narrow_elements() const {
  const auto is_narrow = [&](int op) { return byte_size(program_.ops[op].dtype) <= 4; };
  return std::ranges::all_of(loads_for_each_point(program_), is_narrow);
}

// The exchanges between its lanes then weigh twice as much beside the memory.
bool Tuning::loads_two_bytes_or_less() const {
  int bytes = 0;
  for (const int op : loads_for_each_point(program_)) bytes += byte_size(program_.ops[op].dtype);
  return bytes > 0 && bytes <= 2 && holds_one_word(program_);
}

bool Tuning::stores_wide_elements() const {
  const auto is_wide = [&](const TileStore& store) { return byte_size(program_.ops[store.value].dtype) > 4; };
  return std::ranges::any_of(layout_.passes.back().stores, is_wide);
}

// With a block of the largest size for each, the cache holds much of the rows that are under way until they are read
// again. That does not make up for the waits of single elements.
bool Tuning::gains_from_few_rows() const { return tier_ == Tier::Vector && layout_.passes.size() > 1 && stores_rows(); }

// A thread that only reduces does well with many points, as long as half of them exist. Down columns, lanes meet in
// shared memory, which is dear for so few points. A column-major matrix is soon better turned there.
int Tuning::longest_short_row() const {
  if (has_totals_ && !layout_.row_is_fastest) return few_points;
  if (has_totals_) return stores_rows() ? 32 : 8;
  if (tier_ == Tier::ColumnMajorShortRows) {
    if (layout_.row_is_fastest) return stores_rows() ? 16 : 8;
    return is_scan_ || (stores_rows() && loads_narrow_elements()) ? 8 : few_points;
  }
  return layout_.row_is_fastest && (program_.passes_over_row() > 1 || is_scan_) ? 32 : 8;
}

// Memory comes more quickly in longer pieces, which only a wide grid has blocks enough for. The more lanes a scan has
// along its row, the fewer levels of earlier blocks it waits for.
Size Tuning::most_columns() const {
  const auto is_wider_than = [&](int columns) { return is_negative(columns - grid_); };
  if (layout_.is_on_chip || is_all_pairs(program_)) return warp_size;
  if (!is_scan_)
    return layout_.grid.width == 1 && loads_narrow_elements() ? warp_size + is_wider_than(2047) * warp_size : warp_size;
  const Size usual = warp_size / 2 + is_wider_than(loads_narrow_elements() ? 128 : 64) * (warp_size / 2);
  return layout_.is_long_scan || layout_.crosses ? usual : usual + is_wider_than(8192) * warp_size;
}

// A block then has a sector of each line.
int Tuning::most_lanes_down_columns() const {
  constexpr int fewest_columns = 8;
  return most_threads_down_columns * layout_.grid.width / fewest_columns;
}

// A small matrix is in the cache, and joining the blocks that share its columns would take longer than reading it.
Size Tuning::gains_from_narrow_blocks() const {
  const bool suits = tier_ == Tier::Vector || ((tier_ == Tier::Scalar || tier_ == Tier::General) && !stores_rows());
  if (!suits || layout_.passes.size() > 1 || is_scan_ || layout_.crosses || is_all_pairs(program_) ||
      layout_.is_second_leg)
    return 0;
  // Few columns make few blocks, which must then have little to do.
  const Size longest = max(std::min(4 * affordable(), 1024), min(grid_, 2048));
  const int most_small = stores_rows() ? 1 << 20 : 1 << 22;
  const Size row = program_.extent(Role::Row);
  return is_at_most(row, longest) * is_at_most(grid_ * row, most_small);
}

// A few long columns would leave up to half of a power of two of lanes idle. With wide accesses, only exponentials make
// that matter. Threads beyond the last line must store nothing.
Size Tuning::gains_from_lines(const Size& line, Variant& variant) const {
  constexpr int longest_line = 48;  // with fewer lines, blocks would join in too small groups
  const bool is_dear = std::ranges::any_of(layout_.passes[0].centred, &CentredSum::is_of_exponentials);
  const bool suits = tier_ == Tier::Scalar || tier_ == Tier::ColumnMajor || (tier_ == Tier::Vector && is_dear);
  if (!suits || layout_.passes.size() > 1 || stores_rows() || is_scan_ || layout_.crosses || is_all_pairs(program_))
    return 0;
  const Size padded = variant.power_of_two("padded_line", min(line, longest_line)).value;
  return is_negative(9 * line - 8 * padded) * is_negative(line - longest_line - 1) * has_many_points(program_);
}

// Otherwise blocks take 16 columns each. That is quicker if they store whole sectors, or if one has all and is nearly
// full. With longer lines a block has too few, and complex totals take too long to hand over.
Size Tuning::gains_from_scanning_lines(const Size& line) const {
  const DType dtype = program_.ops[layout_.passes[0].accumulated[0]].dtype;
  if (is_complex(dtype)) return 0;
  const auto is_within = [&](int least, int most) {
    return is_negative(least - 1 - line) * is_negative(line - most - 1);
  };
  return (is_within(9, 11) + is_within(17, 56)) * min(remainder(line * byte_size(dtype), sector_bytes), 1);
}

// A block that has long columns to itself takes too few to read memory quickly, but a team is slower to start.
Size Tuning::longest_column_without_team() const {
  const int longest = most_lanes_down_columns() * packets(on_chip_bytes, layout_.grid.width);
  return longest - has_many_points(program_) * (longest - longest / 4);
}

// Blocks that lie side by side then each store to a part of a sector, which is slow unless they do so at once.
Size Tuning::shares_sectors(int most_bytes) const {
  if (layout_.row_is_fastest) return 0;
  int bytes = sector_bytes;
  for (const TileStore& store : layout_.passes.back().stores)
    if (const int own = byte_size(program_.ops[store.value].dtype);
        own <= most_bytes && !(layout_.crosses && goes_across(program_, store)))
      bytes = std::min(bytes, own);
  return min(remainder(program_.axes.back().extent(), sector_bytes / bytes), 1) *
         is_negative(layout_.grid.chunk() - grid_);
}

// The longer their columns, the further such blocks drift apart.
Size Tuning::stores_long_columns_badly() const {
  constexpr int longest_short_column = 256;
  return shares_sectors(access_bytes) * has_many_points(program_) * is_negative(longest_short_column - row_);
}

// A block's long columns have left the cache by its next pass.
Size Tuning::gains_from_legs_down_columns() const {
  const Size are_long = is_negative(fewest_split_chunks * layout_.row.chunk() - 1 - row_);
  return max(has_many_points(program_) * are_long, stores_long_columns_badly());
}

// Down columns a block has more to do for its totals, and so gains from more points.
int Tuning::bytes_of_shelves() const { return bytes_of_all_shelves / (layout_.row_is_fastest ? 4 : 3); }

// Wide elements take so many registers that, with fewer tests in its way, NVRTC spills or waits between the loads.
bool Tuning::gains_from_whole_packets() const {
  if (!layout_.is_on_chip || has_short_rows(tier_)) return false;
  return loads_narrow_elements() || (is_vector(tier_) && !has_totals_);
}

// A scan spends its time waiting, so it gains from one more block, unless that spills too much.
int Tuning::resident_blocks() const {
  if (layout_.walks) return has_totals_ ? fewest_resident_blocks : 0;
  if (layout_.slides) return 0;
  if (tier_ == Tier::Binned) return 6;  // all that shared memory has room for
  if (layout_.is_long_scan)
    return fewest_resident_blocks + (tier_ == Tier::LongScan && !layout_.row_is_fastest ? 1 : 0);
  if (layout_.is_in_teams) return bytes_of_all_shelves / bytes_of_shelves();
  if (layout_.is_second_leg) return fewest_resident_blocks;
  // Columns of wide elements would otherwise leave room for only one of the largest blocks.
  if (layout_.most_threads > usual_threads && !layout_.row_is_fastest && !has_totals_ && !loads_narrow_elements())
    return fewest_resident_blocks;
  if (layout_.passes.empty() || layout_.is_on_chip || tier_ >= Tier::Large) return 0;
  if (is_scan_) {
    const DType dtype = program_.ops[layout_.passes[0].accumulated[0]].dtype;
    const bool holds_little = layout_.row.packets * layout_.row.width * byte_size(dtype) <= row_bytes;
    return fewest_resident_blocks + (holds_little ? 1 : 0) - (is_complex(dtype) ? 1 : 0);
  }
  return layout_.crosses || layout_.has_heavy_terms() ? fewest_resident_blocks : 0;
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
  return floor_power(redealt_bytes * (needs_twice_the_data() && is_one_type ? 2 : 1) / widest);
}

}  // namespace ingot::codegen::cuda
