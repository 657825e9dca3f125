// How much one thread takes on. These rules weigh data in flight against registers and compile time, and come from
// measurements. No result depends on them but for its rounding.
#pragma once

#include "codegen/cuda/layout.h"

namespace ingot::codegen::cuda {

constexpr int access_bytes = 16;
constexpr int few_points = 4;
// In a block that keeps columns on chip. More would need too much shared memory for their totals.
constexpr int most_threads_down_columns = 512;

// What a thread has in flight, to hide the latency of memory.
constexpr int map_bytes = 32;
constexpr int row_bytes = 64;
constexpr int on_chip_bytes = 128;  // a block of 1024 threads has 64 registers for each

// The greatest power of two up to n, and at least 1.
int floor_power(int n);

// How many points a thread may take before the unrolled work only costs compile time. A power of two. Each pass
// that streams the row does the work of the earlier ones again.
int affordable_points(const TileProgram& program, int passes = 1);

// 1 where memory takes much longer than a launch, and otherwise 0.
Size has_many_points(const TileProgram& program);

// Whether no more than 4 bytes of each point must be kept from one pass over its row to the next.
bool holds_one_word(const TileProgram& program);

class Tuning {
 public:
  // The layout is still being chosen. It knows its fastest axis, and whether it is on chip or in teams.
  Tuning(const TileProgram& program, Tier tier, const KernelLayout& layout)
      : program_(program), tier_(tier), layout_(layout) {}

  bool gains_from_merged_passes() const;
  // Once the layout has its passes.
  int affordable() const;
  int most_width() const;
  int packets(int bytes, int width) const;
  int longest_short_row() const;
  int bytes_of_shelves() const;
  bool stores_rows() const { return !layout_.passes.back().stores.empty(); }
  bool gains_from_interior() const;
  bool gains_from_clamping() const;
  bool gains_from_peeling() const;
  bool gains_from_predicated_stores() const;
  bool gains_from_storing_in_step() const;
  bool gains_from_few_rows() const;
  bool gains_from_whole_packets() const;
  // Once the grid has its width.
  Size most_columns() const;            // lanes, in a block that streams them
  int most_lanes_down_columns() const;  // on chip
  Size longest_column_without_team() const;
  Size gains_from_narrow_blocks() const;
  Size gains_from_lines(const Size& line, Variant& variant) const;  // 1 or 0
  Size gains_from_scanning_lines(const Size& line) const;           // 1 or 0
  // Once the row has its packets and the grid its lanes. Each size is 1 at the calls where it holds, and otherwise 0.
  int resident_blocks() const;
  // Only stores of elements of up to so many bytes count.
  Size shares_sectors(int most_bytes) const;
  Size stores_long_columns_badly() const;
  Size gains_from_legs_down_columns() const;

 private:
  bool is_like_a_stencil() const;
  bool loads_narrow_elements() const;
  bool loads_two_bytes_or_less() const;
  bool stores_wide_elements() const;
  bool needs_twice_the_data() const;
  int most_points_of_tier() const;
  int most_redealt_points() const;

  const TileProgram& program_;
  Tier tier_;
  const KernelLayout& layout_;
  Size grid_ = program_.extent(TileAxis::Role::Grid);
  Size row_ = program_.extent(TileAxis::Role::Row);
  bool has_totals_ = program_.share.varies();
  bool is_scan_ = program_.has(TileOp::Kind::Scan);
};

}  // namespace ingot::codegen::cuda
