// How the blocks of a product in panels share its work.
#pragma once

#include "codegen/cuda/panels.h"

namespace ingot::codegen::cuda {

struct PanelBlocks {
  static constexpr int threads = 128;

  // A block has all terms, and either some lines of the longer side or several whole members.
  static PanelBlocks narrow(const Factor& left, const Factor& right, const Size& batch, const Size& inner,
                            Variant& variant);
  // A block has all patches of one member, or else a *band* of its longer side. Its lanes share the terms of a panel,
  // and *splits* take turns at the panels.
  static PanelBlocks deep(const Factor& left, const Factor& right, const Size& batch, const Size& inner,
                          Variant& variant);

  PanelShape left, right;
  int room;  // in shared memory, in elements
  Size members = 1;
  PowerOfTwo lanes;
  Size splits = 1;
};

// 1 where a deep product has more patches than a block has threads.
Size is_beyond_a_block(const Size& rows, const Size& columns);
// 1 where such a product is quicker in bands than in cuBLAS.
Size suits_bands(DType dtype, const Size& rows, const Size& columns, const Size& inner, const Size& batch);

// Without bands, only a product with more terms is split.
constexpr int most_unsplit_terms = 2048;

}  // namespace ingot::codegen::cuda
