// The kinds of variant that a kernel may have. Those on chip also need the whole row to be one chunk.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ingot::codegen::cuda {

enum class Tier : uint8_t {
  CrossingOnChip,
  CrossingLongScan,
  CrossingTwoAxes,  // as Crossing, for a map whose crossed axis is too short alone
  Crossing,         // as Scalar, for a program whose accesses run along two axes
  Binned,           // as Scalar, for a scatter of many terms into few sums
  VectorInParts,
  ScalarInParts,  // for a sum so small that each block takes one short chunk, and leaves a part
  InSlabs,        // see slabs.h
  ShortColumns,   // as Scalar, and the columns are so many and so short that each has a thread
  InPieces,       // see pieces.h
  Sliding,        // as ShortColumns, for windows of any length that overlap
  ShortRows,      // as ScalarOnChip, and the row is so short that a thread takes few points of it
  VectorOnChip,
  ScalarOnChip,
  LongOnChip,  // as VectorOnChip, with all the points that a thread has registers for
  VectorInTeams,
  ScalarInTeams,         // several blocks keep a row on chip together
  FewColumns,            // as Vector, for a program with tiles that has too few points for its usual blocks
  LongScanInLines,       // as LongScan, down so few columns that a block has them all
  LongScan,              // as Scalar, for rows that are so long that each chunk has a block
  Vector,                // as Scalar, and accesses are 16 bytes wide
  Scalar,                // dense tensors and 32-bit indices
  ColumnMajorShortRows,  // as ShortRows, or for a map whose last axis is too short to be turned
  ColumnMajorOnChip,
  ColumnMajorLongScan,
  ColumnMajor,  // as Scalar, but the matrices that are given lie transposed
  LargeVector,
  LargeLongScan,
  Large,    // dense tensors
  General,  // anything
};

inline const char* name_of(Tier tier) {
  constexpr std::array names{"crossing_on_chip",
                             "crossing_long_scan",
                             "crossing_two_axes",
                             "crossing",
                             "binned",
                             "vector_in_parts",
                             "scalar_in_parts",
                             "in_slabs",
                             "short_columns",
                             "in_pieces",
                             "sliding",
                             "short_rows",
                             "vector_on_chip",
                             "scalar_on_chip",
                             "long_on_chip",
                             "vector_in_teams",
                             "scalar_in_teams",
                             "few_columns",
                             "long_scan_in_lines",
                             "long_scan",
                             "vector",
                             "scalar",
                             "column_major_short_rows",
                             "column_major_on_chip",
                             "column_major_long_scan",
                             "column_major",
                             "large_vector",
                             "large_long_scan",
                             "large",
                             "general"};
  return names[static_cast<size_t>(tier)];
}

inline bool is_vector(Tier tier) {
  return tier == Tier::VectorInParts || tier == Tier::VectorOnChip || tier == Tier::LongOnChip ||
         tier == Tier::VectorInTeams || tier == Tier::Vector || tier == Tier::LargeVector;
}
inline bool is_in_parts(Tier tier) { return tier == Tier::VectorInParts || tier == Tier::ScalarInParts; }
inline bool is_in_teams(Tier tier) { return tier == Tier::VectorInTeams || tier == Tier::ScalarInTeams; }
inline bool is_column_major(Tier tier) { return tier >= Tier::ColumnMajorShortRows && tier <= Tier::ColumnMajor; }
inline bool is_long_scan(Tier tier) {
  return tier == Tier::CrossingLongScan || tier == Tier::LongScanInLines || tier == Tier::LongScan ||
         tier == Tier::ColumnMajorLongScan || tier == Tier::LargeLongScan;
}
inline bool has_short_rows(Tier tier) { return tier == Tier::ShortRows || tier == Tier::ColumnMajorShortRows; }
inline bool is_on_chip(Tier tier) {
  return tier == Tier::CrossingOnChip || has_short_rows(tier) || tier == Tier::VectorOnChip ||
         tier == Tier::LongOnChip || tier == Tier::ScalarOnChip || tier == Tier::ColumnMajorOnChip;
}
inline bool has_wide_offsets(Tier tier) { return tier >= Tier::LargeVector; }

}  // namespace ingot::codegen::cuda
