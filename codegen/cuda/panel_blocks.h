// How the blocks of a product in panels share its work.
#pragma once

#include "codegen/cuda/panels.h"

namespace ingot::codegen::cuda {

struct PanelBlocks {
  static constexpr int threads = 128;

  // A block has all terms, and either some lines of the longer side or several whole members.
  static PanelBlocks narrow(const Factor& left, const Factor& right, const Size& batch, const Size& inner,
                            Variant& variant);
  // A block has all patches of one member. Its lanes share the terms of a panel, and *splits* take turns at the panels.
  static PanelBlocks deep(const Factor& left, const Factor& right, const Size& batch, const Size& inner,
                          Variant& variant);

  PanelShape left, right;
  int room;  // in shared memory, in elements
  Size members = 1;
  PowerOfTwo lanes;
  Size splits = 1;
};

// Only a product with more terms is split.
constexpr int most_unsplit_terms = 2048;

}  // namespace ingot::codegen::cuda
