#include "codegen/cuda/layout.h"

#include <algorithm>
#include <ranges>

#include "codegen/cuda/bins.h"
#include "codegen/cuda/blocks.h"
#include "codegen/cuda/crossing.h"
#include "codegen/cuda/pairs.h"
#include "codegen/cuda/pieces.h"
#include "codegen/cuda/shelves.h"
#include "codegen/cuda/slabs.h"
#include "codegen/cuda/strand_stores.h"
#include "codegen/cuda/tuning.h"
#include "codegen/cuda/walk.h"
#include "codegen/lower/addressing.h"
#include "codegen/lower/sizes.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

constexpr int most_threads = 1024;

struct Access {
  int buffer;
  Size offset, guard;
};

// Those made for each point, as against once for a row.
std::vector<Access> point_accesses(const TileProgram& program) {
  const bool row_is_fastest = program.axes.back().role == Role::Row;
  std::vector<Access> accesses;
  const auto offset_of = [&](const auto& access) {
    const std::optional<Strands> strands = strands_of(program, access);
    return strands ? as_one_strand(program, *strands) : access.index[0];
  };
  for (const TileOp& op : program.ops)
    if (op.kind == TileOp::Kind::Load && (op.varies || !row_is_fastest))
      accesses.push_back({op.buffer, offset_of(op), op.guard});
  for (const TileStore& store : program.stores)
    if ((store.varies || !row_is_fastest) && !store.combiner) accesses.push_back({store.buffer, offset_of(store), 0});
  return accesses;
}

// How many points of the grid have their elements next to each other. Beyond those, a warp's loads would be scattered.
Size points_side_by_side(const TileProgram& program) {
  const std::vector<TileAxis> grid = program.axes_with(Role::Grid);
  const std::vector<Size> offsets = offsets_for_each_point(program);
  Size points = grid.back().extent();
  for (const TileAxis& axis : grid | std::views::reverse | std::views::drop(1)) {
    const auto goes_on = [&](const Size& offset) {
      return stride_along(offset, grid.back().index) == Size(1) && stride_along(offset, axis.index) == points;
    };
    if (std::ranges::none_of(offsets, goes_on)) break;
    points = points * axis.extent();
  }
  return points;
}

class Chooser {
 public:
  Chooser(const TileProgram& program, std::span<const Buffer> buffers, Tier tier, KernelLayout layout, Variant& variant)
      : program_(program), buffers_(buffers), tier_(tier), variant_(variant), layout_(std::move(layout)) {}

  KernelLayout run() {
    layout_.row_is_fastest = !program_.axes.empty() && program_.axes.back().role == Role::Row;
    layout_.is_on_chip = is_on_chip(tier_);
    layout_.is_in_teams = is_in_teams(tier_);
    layout_.is_in_slabs = tier_ == Tier::InSlabs;
    layout_.is_long_scan = is_long_scan(tier_);
    layout_.walks = layout_.is_in_slabs || tier_ == Tier::ShortColumns;
    layout_.is_in_pieces = tier_ == Tier::InPieces;
    layout_.slides = tier_ == Tier::Sliding;
    layout_.passes = tuning_.gains_from_merged_passes() ? merged_row_passes(program_) : row_passes(program_);
    if (layout_.is_in_pieces) {
      lay_out_pieces(program_, layout_, variant_);
      return layout_;
    }
    width_ = is_vector(tier_) ? choose_width() : 1;
    if (program_.axes_with(Role::Row).empty())
      lay_out_map();
    else if (is_in_parts(tier_))
      lay_out_parts();
    else if (layout_.is_in_slabs)
      lay_out_slabs(program_, buffers_, layout_, variant_);
    else if (layout_.walks)
      lay_out_column_walks(program_, layout_, variant_);
    else if (tier_ == Tier::LongScanInLines)
      lay_out_long_scan_in_lines();
    else if (layout_.is_long_scan)
      lay_out_long_scan();
    else if (layout_.slides)
      lay_out_windows();
    else if (layout_.is_in_teams)
      lay_out_team();
    else if (layout_.row_is_fastest)
      lay_out_rows();
    else if (layout_.is_on_chip && !has_short_rows(tier_) && !layout_.crosses)
      lay_out_columns_on_chip();
    else if (layout_.is_folded())
      lay_out_folded_columns();
    else
      lay_out_columns();
    layout_.clamps = tuning_.gains_from_clamping();
    layout_.peels = tuning_.gains_from_peeling();
    layout_.predicates_stores = tuning_.gains_from_predicated_stores();
    layout_.stores_in_step = tuning_.gains_from_storing_in_step();
    layout_.resident_blocks = tuning_.resident_blocks() * usual_threads / layout_.most_threads;
    layout_.grid_chunks = ceil_divide(grid_ * (layout_.is_folded() ? layout_.row.lanes : 1), layout_.grid.chunk());
    if (tier_ == Tier::Binned)
      lay_out_bins(program_, buffers_, layout_, variant_);
    else
      choose_blocks(program_, layout_, variant_);
    return layout_;
  }

 private:
  int choose_width() {
    Requirements& requirements = variant_.requirements;
    const std::vector<Access> accesses = point_accesses(program_);
    const TileAxis& last = program_.axes.back();
    int widest = 0;
    for (const Access& access : accesses)
      if (stride_along(access.offset, last.index) == Size(1))
        widest = std::max(widest, byte_size(buffers_[access.buffer].dtype));
    if (is_all_pairs(program_)) widest = std::max(widest, 4);
    int width = std::min({access_bytes / std::max(widest, 1), tuning_.most_width(), tuning_.affordable()});
    // Each load of a single element holds registers for its address too.
    constexpr int most_single_loads = 32;
    const auto is_single = [&](const Access& access) {
      return depends_on(access.offset, last.index) && !is_packable(program_, access.offset, access.guard, width);
    };
    const auto single_loads = [&] {
      int64_t count = std::ranges::count_if(accesses, is_single) * width;
      for (const Shift& shift : shifts_of(program_, buffers_, width) | std::views::values)
        count -= width - std::abs(shift.distance);
      return count;
    };
    while (width > few_points && single_loads() > most_single_loads) width /= 2;
    if (widest == 0 || (width == 1 && widest < access_bytes)) requirements.equal(0, 1);
    requirements.equal(remainder(last.extent(), width), 0);
    for (const Access& access : accesses)
      if (is_packable(program_, access.offset, access.guard, width)) require_aligned(access, width);
    layout_.shifts = shifts_of(program_, buffers_, width);
    for (const int op : layout_.shifts | std::views::keys) {
      const TileOp& load = program_.ops[op];
      requirements.aligned(load.buffer, buffers_[load.buffer]);
      if (depends_on(load.guard, last.index)) requirements.at_most(2 * widest_rim + 1, last.extent());
    }
    return width;
  }

  void require_aligned(const Access& access, int width) {
    variant_.requirements.aligned(access.buffer, buffers_[access.buffer]);
    if (width == 1) return;
    for (const auto& [indices, factor] : factors_of(access.offset - program_.axes.back().index))
      variant_.requirements.equal(remainder(factor, width), 0);
  }

  void set_lanes(Spread& spread, const std::string& name, const Size& at_least) {
    const PowerOfTwo lanes = variant_.power_of_two(name, at_least);
    spread.lanes = lanes.value;
    spread.log2_lanes = lanes.exponent;
  }

  // A constant extent may not need all of the packets.
  static void trim(Spread& spread, const Size& extent) {
    if (extent.constant() && spread.lanes.constant())
      spread.packets =
          static_cast<int>(*max(min(ceil_divide(extent, spread.lanes * spread.width), spread.packets), 1).constant());
  }

  void lay_out_map() {
    layout_.grid = {.packets = program_.trip.varies() ? 1 : tuning_.packets(map_bytes, width_), .width = width_};
    set_lanes(layout_.grid, "grid_lanes",
              grid_.constant() ? min(max(ceil_divide(grid_, width_), warp_size), usual_threads) : usual_threads);
    trim(layout_.grid, grid_);
    variant_.threads = layout_.grid.lanes;
    layout_.most_threads = usual_threads;
    const bool counts_points = !has_wide_offsets(tier_) || (program_.axes.size() == 1 && tier_ != Tier::General);
    if (counts_points && !program_.trip.varies() && !program_.scatters())
      variant_.shared_bytes = shared_bytes_for_strands(program_, buffers_, layout_);
    layout_.orders_strands = variant_.shared_bytes > 0;
    layout_.has_interior = tuning_.gains_from_interior();
  }

  int most_row_lanes(int points) const {
    if (has_short_rows(tier_)) return has_totals_ ? warp_size : tuning_.longest_short_row() / points;
    if (layout_.is_on_chip) return has_totals_ ? most_threads / 2 : most_threads;
    return tuning_.gains_from_few_rows() || program_.part.varies() ? most_threads : usual_threads;
  }

  void require_one_chunk(int points) {
    variant_.requirements.at_most(row_, points);
    variant_.requirements.at_most(1, row_);
  }

  Size row_lanes_wanted(int points, int most_lanes) const {
    const auto for_trips = [&](const Size& trips) { return ceil_divide(row_, trips * points); };
    if (layout_.is_on_chip) return for_trips(1);
    // A scan waits in each of its trips, so none is left nearly empty. A row that may be split has all lanes.
    if (is_scan_) return for_trips(min(max(ceil_divide(row_, most_lanes * points), 1), fewest_split_chunks - 1));
    // A table has rows enough, and each lane more is an exchange for every pair.
    constexpr int trips_of_a_pair = 16;
    if (is_table_of_pairs(program_)) return min(for_trips(trips_of_a_pair), warp_size);
    const auto most_where = [&](const Size& pays) { return min(for_trips(1), max(pays * most_lanes, usual_threads)); };
    // There are at most so many blocks as parts. Only the largest then fill the GPU, given terms enough for them all.
    if (program_.part.varies()) {
      constexpr int many_terms = 3 << 18;
      return most_where(min(TileAxis{program_.part}.extent(), 1) * is_negative(many_terms - row_));
    }
    if (tuning_.gains_from_few_rows()) {
      constexpr int many_rows = 512;
      return most_where(is_negative(many_rows - 1 - grid_) * is_negative(2 * most_lanes * points - row_));
    }
    if (layout_.passes[0].centred.empty() && !program_.has(TileOp::Kind::ArgReduce)) return for_trips(1);
    // Centred sums and positions are dear to combine. Where there are rows enough to fill the GPU, fewer lanes make
    // more trips.
    constexpr int most_trips = 4;
    constexpr int rows_for_a_trip = 1024;
    const Size trips = min(max(floor_divide(grid_, rows_for_a_trip), 1), most_trips);
    return max(for_trips(trips), min(for_trips(1), warp_size));
  }

  // A row that filled only half of its lanes would have had fewer. So only one with a single lane can fail this.
  void require_half_full(Spread& row) {
    row.whole_packets = row.packets / 2;
    variant_.requirements.at_most(row.whole_packets * row.width, row_);
  }

  void lay_out_rows() {
    Spread& row = layout_.row;
    row = {.packets = tuning_.packets(layout_.is_on_chip ? on_chip_bytes : row_bytes, width_), .width = width_};
    const int points = row.packets * row.width;
    const int most_lanes = most_row_lanes(points);
    if (layout_.is_on_chip) require_one_chunk(most_lanes * points);
    // Totals hold twice the points. A few lanes with so many single elements each would write parts of sectors.
    if (has_short_rows(tier_) && has_totals_)
      variant_.requirements.at_most(
          row_, tuning_.longest_short_row() * (1 + (tuning_.stores_rows() ? min(remainder(row_, few_points), 1) : 0)));
    const Size needed = min(row_lanes_wanted(points, most_lanes), most_lanes);
    set_lanes(row, "row_lanes", needed);
    const Size whole_power = row.lanes;
    // A row that has a block to itself needs only whole warps.
    if (most_lanes > usual_threads || is_scan_)
      row.lanes = min(row.lanes, max(ceil_divide(needed, warp_size) * warp_size, usual_threads / 2));
    trim(row, row_);
    if (tuning_.gains_from_whole_packets()) require_half_full(row);
    set_lanes(layout_.grid, "grid_lanes", max(floor_divide(usual_threads, whole_power), 1));
    variant_.threads = layout_.grid.lanes * row.lanes;
    layout_.most_threads = static_cast<int>(std::max<int64_t>(row.lanes.bounds().high, usual_threads));
    if (layout_.is_on_chip) layout_.prefetched_chunk = chunk_to_prefetch();
  }

  // A block waits for memory and then leaves it idle, and few others fit beside it if it is large or has totals.
  // Without stores to make, one with totals is slowed down by prefetching.
  Size chunk_to_prefetch() const {
    if (has_totals_) return tuning_.stores_rows() ? TileAxis{program_.share}.extent() : 0;
    const Size half_a_wave = floor_divide(multiprocessors * floor_divide(most_threads, max(layout_.row.lanes, 1)), 2);
    return is_negative(usual_threads - layout_.row.lanes) * half_a_wave * (program_.is_backwards ? -1 : 1);
  }

  // Such a kernel takes as long as one thread does, so each has few points.
  void lay_out_parts() {
    layout_.is_in_parts = layout_.unrolls = true;
    layout_.most_threads = 2 * usual_threads;
    layout_.row = {.packets = few_points / width_, .width = width_};
    const Size points = TileAxis{program_.part}.extent() * few_points;  // that one lane of every block takes
    variant_.requirements.at_most(few_points, tuning_.affordable());
    variant_.requirements.at_most(1, points);
    variant_.requirements.at_most(row_, points * layout_.most_threads);
    set_lanes(layout_.row, "row_lanes",
              min(max(ceil_divide(row_, max(points, 1)), usual_threads), layout_.most_threads));
    variant_.threads = layout_.row.lanes;
  }

  // Across memory it takes one line of the cache: with more columns a team would be larger.
  void lay_out_team() {
    int widest = 4;
    for (const int op : loads_for_each_point(program_)) widest = std::max(widest, byte_size(program_.ops[op].dtype));
    const int columns = layout_.row_is_fastest ? 1 : line_bytes / (widest * width_);
    set_lanes(layout_.grid, "grid_lanes", columns);
    set_lanes(layout_.row, "row_lanes", usual_threads / columns);
    (layout_.row_is_fastest ? layout_.row : layout_.grid).width = width_;
    layout_.row.packets = tuning_.packets(row_bytes, width_);
    layout_.unrolls = true;
    variant_.threads = layout_.most_threads = usual_threads;
    // Else most lanes would have no column.
    variant_.requirements.at_most(layout_.grid.chunk(), 2 * grid_);
    variant_.requirements.equal(tuning_.shares_sectors(access_bytes), 0);
    if (!layout_.row_is_fastest) variant_.requirements.at_most(tuning_.longest_column_without_team() + 1, row_);
    const int bytes = shelved_bytes(shelf_types(program_)) * layout_.points_of_chunk();
    layout_.shelved_chunks = std::max(tuning_.bytes_of_shelves() / bytes, 1);
    variant_.requirements.at_most(bytes, tuning_.bytes_of_shelves());
    variant_.shared_bytes = int64_t{bytes} * layout_.shelved_chunks;
  }

  void lay_out_long_scan() {
    layout_.row.packets = tuning_.packets(row_bytes, 1);
    set_lanes(layout_.grid, "grid_lanes", layout_.row_is_fastest ? 1 : min(grid_, tuning_.most_columns()));
    set_lanes(layout_.row, "row_lanes", min(floor_divide(usual_threads, layout_.grid.lanes), usual_threads));
    variant_.threads = layout_.most_threads = usual_threads;
    // The other variants' blocks have fewer narrow elements, and so keep closer in time if they are split.
    variant_.requirements.equal(tuning_.shares_sectors(4) * has_few_rows(ceil_divide(grid_, layout_.grid.chunk())), 0);
  }

  // Fewer of its blocks run at once, so each has a quarter more points. An odd number needs no gaps in shared memory.
  void lay_out_long_scan_in_lines() {
    const Size line = points_side_by_side(program_);
    variant_.requirements.equal(tuning_.gains_from_scanning_lines(line), 1);
    layout_.has_lines = 1;
    layout_.row.packets = (tuning_.packets(row_bytes, 1) * 5 / 4) | 1;
    lay_out_lines(line);
    layout_.row.log2_lanes = variant_.power_of_two("padded_lines", layout_.row.lanes).exponent;
    layout_.most_threads = usual_threads;
    variant_.threads = layout_.grid.lanes * layout_.row.lanes;
  }

  void lay_out_windows() {
    constexpr int many_windows = 1 << 15;
    layout_.row.packets = tuning_.packets(row_bytes, 1);
    trim(layout_.row, row_);
    variant_.requirements.at_most(many_windows, grid_);
    layout_.has_tail = true;
    layout_.row.whole_packets = layout_.row.packets;
    set_lanes(layout_.grid, "grid_lanes", usual_threads);
    variant_.threads = layout_.most_threads = usual_threads;
  }

  // So few that the block's other lanes take the rows in one trip, if each line keeps a sector or two.
  Size columns_if_unsplit() const {
    const Size for_one_trip = floor_divide(usual_threads * layout_.row.packets, max(row_, 1));
    const int fewest = width_ > 1 ? 4 : 8;
    return max(floor_divide(for_one_trip, 2) + 1, fewest) + (1 - layout_.is_unsplit) * usual_threads;
  }

  // A warp spans as many columns as there are. The block's other threads go along the row, unless that is short.
  void lay_out_columns() {
    layout_.grid.width = width_;
    layout_.row = {.packets = tuning_.packets(row_bytes, width_), .width = 1};
    if (layout_.is_on_chip) {
      const int held = layout_.row.packets * usual_threads / warp_size;
      require_one_chunk(has_short_rows(tier_) ? std::min(tuning_.longest_short_row(), held) : held);
    }
    const Size span = points_side_by_side(program_);
    const Size line = ceil_divide(grid_, width_);
    layout_.has_lines = variant_.abbreviated("has_lines", tuning_.gains_from_lines(line, variant_));
    const Size wanted =
        max(min(ceil_divide(span, width_), tuning_.most_columns()), min(layout_.has_lines * line, 2 * warp_size));
    layout_.is_unsplit = variant_.abbreviated("is_unsplit", tuning_.gains_from_narrow_blocks());
    const Size columns = variant_.power_of_two("columns", min(wanted, columns_if_unsplit())).value;
    set_lanes(layout_.row, "row_lanes",
              min(ceil_divide(row_, layout_.row.packets), floor_divide(usual_threads, columns)));
    if (!layout_.crosses) trim(layout_.row, row_);
    layout_.has_tail = is_all_pairs(program_) && !layout_.crosses && (tier_ == Tier::Vector || tier_ == Tier::Scalar);
    if (layout_.has_tail) layout_.row.whole_packets = layout_.row.packets;
    set_lanes(layout_.grid, "grid_lanes", min(floor_divide(usual_threads, layout_.row.lanes), usual_threads));
    variant_.threads = layout_.most_threads = usual_threads;
    if (!layout_.is_on_chip && layout_.passes.size() > 1) layout_.prefers_legs = tuning_.gains_from_legs_down_columns();
    if (layout_.has_lines != 0) lay_out_lines(line);
  }

  // The logarithms stay those of the powers of two.
  void lay_out_lines(const Size& line) {
    const auto change = [&](Size& lanes, const std::string& name, const Size& wanted) {
      lanes = variant_.abbreviated(name, min(max(lanes + layout_.has_lines * (wanted - lanes), 1), usual_threads));
    };
    change(layout_.grid.lanes, "line", line);
    change(layout_.row.lanes, "lines", floor_divide(usual_threads, max(line, 1)));
  }

  // The lines that lie side by side fill many blocks and end with a line of the cache, or in a short row with a sector.
  void lay_out_folded_columns() {
    constexpr int blocks_abreast = 16;
    layout_.grid.width = width_;
    layout_.row.packets = tuning_.packets(row_bytes, width_);
    const Size to_fill = ceil_divide(blocks_abreast * usual_threads * width_, max(program_.extent_after_row(), 1));
    const Size most = max(floor_divide(row_, fewest_split_chunks * layout_.row.packets), sector_bytes / 4);
    set_lanes(layout_.grid, "grid_lanes", usual_threads);
    set_lanes(layout_.row, "row_lanes", min(min(max(to_fill, warp_size / width_), usual_threads), most));
    variant_.requirements.at_most(grid_ * layout_.row.lanes, 1 << 30);
    variant_.threads = layout_.most_threads = usual_threads;
  }

  // The longer the columns, the fewer a block has. Accesses that go across need blocks of one size, and so cannot use
  // this.
  void lay_out_columns_on_chip() {
    layout_.most_threads = most_threads_down_columns;
    layout_.grid.width = width_;
    layout_.row = {.packets = tuning_.packets(on_chip_bytes, width_), .width = 1};
    const int most_lanes = tuning_.most_lanes_down_columns();
    require_one_chunk(most_lanes * layout_.row.packets);
    // Where streaming takes one pass too, it is only slower on short columns.
    constexpr int longest_if_read_once = 128;
    if (merged_row_passes(program_).size() == 1) variant_.requirements.at_most(row_, longest_if_read_once);
    set_lanes(layout_.row, "row_lanes", min(ceil_divide(row_, layout_.row.packets), most_lanes));
    trim(layout_.row, row_);
    const Size threads = min(max(layout_.row.lanes * (warp_size / width_), usual_threads), layout_.most_threads);
    set_lanes(layout_.grid, "grid_lanes", min(floor_divide(threads, layout_.row.lanes), usual_threads));
    // Fewer lanes than a power of two do, if those of a warp can share out the warps evenly.
    const Size in_a_warp = max(floor_divide(warp_size, layout_.grid.lanes), 1);
    const Size unit = in_a_warp * in_a_warp;
    layout_.row.lanes = min(layout_.row.lanes, max(ceil_divide(row_, layout_.row.packets * unit), 1) * unit);
    layout_.prefers_legs = tuning_.stores_long_columns_badly();
    variant_.threads = layout_.grid.lanes * layout_.row.lanes;
  }

  const TileProgram& program_;
  std::span<const Buffer> buffers_;
  Tier tier_;
  Variant& variant_;
  Size grid_ = program_.extent(Role::Grid);
  Size row_ = program_.extent(Role::Row);
  bool has_totals_ = program_.share.varies();
  bool is_scan_ = program_.has(TileOp::Kind::Scan);
  int width_ = 1;
  KernelLayout layout_;
  Tuning tuning_{program_, tier_, layout_};
};

}  // namespace

KernelLayout choose_layout(const TileProgram& program, std::span<const Buffer> buffers, Tier tier, KernelLayout layout,
                           Variant& variant) {
  return Chooser(program, buffers, tier, std::move(layout), variant).run();
}

}  // namespace ingot::codegen::cuda
