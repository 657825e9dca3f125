// Where tiles lie in shared memory. A kernel is first rehearsed, which shows how they are used.
#pragma once

#include <map>

#include "codegen/cuda/tiles/geometry.h"

namespace ingot::codegen::cuda {

// An element of one member's tile.
struct Cell {
  Size member, position, guard;
  auto operator<=>(const Cell&) const = default;
};

// The cells as they lie in a window on their tile, which has `count` elements. Those outside it do not exist.
std::vector<Cell> in_window(std::vector<Cell> cells, int64_t first, int64_t window, int64_t count);

// Of a tile that some thread reads from another.
struct SharedUse {
  int part_bytes = 0, parts = 0;
  int64_t count = 0;
  std::vector<int64_t> periods;  // after which padding might help
  std::vector<Cell> writes, reads;
  int first = 0, last = 0;      // moments
  bool has_late_reads = false;  // at positions that are not yet known when it is written
};

struct SharedLayout {
  enum class Stay : uint8_t {
    Resident,
    // To save room, everything is read as soon as it is written, and waits in registers.
    Relayed,
    RelayedByParts,  // real parts, then imaginary ones
  };
  Stay stay = Stay::Resident;
  int64_t period = 0, padding = 0, member_stride = 0;  // in elements
  int64_t window = 0;  // how many of a member's elements there is room for; a relay takes a round for each so many
  int64_t offset = 0, bytes = 0;

  Size address(const Cell& cell) const;
};

struct SharedPlan {
  // The last resort: no slabs and no loops, so that every large tile can be relayed, through a window if need be.
  bool is_frugal = false;
  std::map<std::string, SharedUse> uses;  // by the tile's name
  std::map<std::string, SharedLayout> layouts;
  int64_t bytes = 0;

  // Makes the layouts from the uses, and says whether they fit.
  bool lay_out(const Geometry& geometry);
};

}  // namespace ingot::codegen::cuda
