// What the windows of an addressed program have in common, along the last axes of its grid and its row.
#pragma once

#include "codegen/lower/row_pass.h"

namespace ingot::codegen::cuda {

// Where the next window has the value that a window has at one of its taps.
enum class Overlap : uint8_t {
  SameTap,  // as a filter's weights
  EarlierTap,
  LaterTap,
};

struct Overlaps {
  Overlaps(const TileProgram& program, const RowPass& pass);

  // The last such values on the way to the pass's inputs. What comes straight from indices is not among them.
  std::map<Overlap, std::vector<int>> values;
  // The tests of indices beyond those that hold in a whole box of points if they hold at its corners.
  std::vector<int> convex_masks;
};

}  // namespace ingot::codegen::cuda
