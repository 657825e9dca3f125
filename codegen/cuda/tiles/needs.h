// What one member of a block takes, in 32-bit words and in multiplications.
#pragma once

#include <algorithm>

#include "codegen/cuda/tiles/fourier.h"

namespace ingot::codegen::cuda {

struct Needs {
  int64_t tile_words = 1, live_words = 0, loaded_words = 0, largest_load = 0, products = 0;
  int64_t signal_words = 0;  // which is twice the tile's for a real signal of odd length
  std::vector<Butterflies> passes;
  bool factorises = false, repeats = false;

  // The last bin of a real signal's spectrum is not worth more lanes.
  int64_t working_words() const { return std::max(signal_words, tile_words - tile_words / 16); }
};

// For an addressed program.
Needs needs_of(const TileProgram& program);

// Whether many neighbouring members load the same elements, as the right-hand sides of one matrix do.
bool is_shared_by_neighbours(const TileProgram& program, const TileOp& load);

}  // namespace ingot::codegen::cuda
