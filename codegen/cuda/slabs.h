// Walks along rows that lie in memory one after the other. A block copies its *slab*, the piece of each tensor that its
// rows fill, to shelves and back in wide accesses, wherever the rows begin. Rows that differ only in the axes after
// their own lie interleaved, and make up a *bundle*.
#pragma once

#include "codegen/cuda/shelves.h"

namespace ingot::codegen::cuda {

// Whether the accesses that an addressed program makes for each point go through their tensors in its own order.
bool suits_slabs(const TileProgram& program, std::span<const Buffer> buffers);

// For a layout that has its passes.
void lay_out_slabs(const TileProgram& program, std::span<const Buffer> buffers, KernelLayout& layout, Variant& variant);

// Sizes count points.
struct SlabShape {
  SlabShape(const TileProgram& program, const KernelLayout& layout);

  std::vector<DType> types;  // of the shelves
  int unit;                  // makes whole accesses of each type
  int room;                  // on a shelf
  Size rows_in_a_bundle, bundle;
  Size gap;  // on a shelf, after each bundle that would else begin in the same banks as many others

  Size pitch() const { return bundle + gap; }
};

// That of the chunk of the grid which the block has entered.
class Slab {
 public:
  Slab(const Registers::Setting& setting, const KernelLayout& layout, const Lanes& lanes, const Chunks& chunks);
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;

  const SlabShape& shape() const { return shape_; }
  Shelves& shelves() { return shelves_; }

  // Ends with a barrier.
  void fetch() const;
  // Runs the body in the threads that have a row. The others only copy.
  void for_walkers(const Builder::Body& body) const;
  // Makes the last pass's stores, whose values are on these shelves. Begins with a barrier, if there are any.
  void store(const Shelves::Contents& results) const;

 private:
  Expr index(const Size& size, const std::string& name = {}) const { return setting_.parameters.size(size, name); }
  void for_each_piece(DType dtype, const std::function<void(Expr place, Expr offset, int parts)>& visit) const;
  Expr place_of(const Registers& points, int packet) const;

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  const KernelLayout& layout_;
  const Lanes& lanes_;
  const Chunks& chunks_;
  SlabShape shape_{program_, layout_};
  Shelves shelves_;
};

// Of a program without totals.
void write_slab(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, const Chunks& chunks,
                Registers& per_row);

}  // namespace ingot::codegen::cuda
