// The kinds of variant that a kernel may have. Those on chip also need the whole row to be one chunk.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ingot::codegen::cuda {

enum class Tier : uint8_t {
  CrossingOnChip,
  Crossing,  // as Scalar, for a program whose accesses run along two axes
  VectorInParts,
  ScalarInParts,  // for a sum so small that each block takes one short chunk, and leaves a part
  ShortRows,      // as ScalarOnChip, and the row is so short that a thread takes few points of it
  VectorOnChip,
  ScalarOnChip,
  LongOnChip,  // as VectorOnChip, with all the points that a thread has registers for
  FewColumns,  // as Vector, for a program with tiles that has too few points for its usual blocks
  Vector,      // as Scalar, and accesses are 16 bytes wide
  LongScan,    // as Scalar, with as many points as Vector has, for rows that blocks may share
  Scalar,      // dense tensors and 32-bit indices
  ColumnMajorOnChip,
  ColumnMajor,  // as Scalar, but the matrices that are given lie transposed
  LargeVector,
  Large,    // dense tensors
  General,  // anything
};

inline const char* name_of(Tier tier) {
  constexpr std::array names{
      "crossing_on_chip",     "crossing",     "vector_in_parts", "scalar_in_parts", "short_rows", "vector_on_chip",
      "scalar_on_chip",       "long_on_chip", "few_columns",     "vector",          "long_scan",  "scalar",
      "column_major_on_chip", "column_major", "large_vector",    "large",           "general"};
  return names[static_cast<size_t>(tier)];
}

inline bool is_vector(Tier tier) {
  return tier == Tier::VectorInParts || tier == Tier::VectorOnChip || tier == Tier::LongOnChip ||
         tier == Tier::Vector || tier == Tier::LargeVector;
}
inline bool is_in_parts(Tier tier) { return tier == Tier::VectorInParts || tier == Tier::ScalarInParts; }
inline bool is_column_major(Tier tier) { return tier == Tier::ColumnMajorOnChip || tier == Tier::ColumnMajor; }
inline bool is_on_chip(Tier tier) {
  return tier == Tier::CrossingOnChip || tier == Tier::ShortRows || tier == Tier::VectorOnChip ||
         tier == Tier::LongOnChip || tier == Tier::ScalarOnChip || tier == Tier::ColumnMajorOnChip;
}
inline bool has_wide_offsets(Tier tier) { return tier >= Tier::LargeVector; }

}  // namespace ingot::codegen::cuda
