// A program whose last pass over its rows only stores, cut before that pass. Where the rows are long, each *leg* is a
// kernel with a layout of its own, and the first leaves its totals in scratch memory.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

class Legs {
 public:
  // Nothing, if the program cannot be cut or reads its rows only once.
  static std::optional<Legs> of(const TileProgram& program, std::span<const Buffer> buffers);

  const TileProgram& reductions() const { return reductions_; }
  const TileProgram& stores() const { return stores_; }
  // The entry's, and then one for each total.
  std::span<const Buffer> buffers() const { return buffers_; }
  // At the start of the scratch memory.
  const Size& bytes_of_totals() const { return bytes_of_totals_; }

  // Turns the arguments that are totals into places in scratch memory.
  void place_totals(Variant& leg) const;

 private:
  Legs(const TileProgram& program, std::span<const int> totals, std::span<const Buffer> buffers);
  void hand_over(int op);

  TileProgram reductions_, stores_;
  std::vector<Buffer> buffers_;
  int first_total_;
  Size bytes_of_totals_;
};

}  // namespace ingot::codegen::cuda
