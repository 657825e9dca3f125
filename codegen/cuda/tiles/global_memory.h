// Loads and stores of a program with tiles. Where a layout would scatter a warp's accesses, the block instead moves its
// members' whole *slabs* of the buffer, in the order of memory, and the layout meets them in shared memory.
#pragma once

#include "codegen/cuda/tiles/chip.h"

namespace ingot::codegen::cuda {

// The elements of a buffer that belong to one point of the grid.
struct Slab {
  int buffer;
  Size start;  // in terms of the grid's axes
  int64_t count;
  bool operator==(const Slab&) const = default;
};

// The size at each of the spots of a domain.
std::vector<Size> at_spots(const Size& size, const Index& domain, const Spots& spots);

class GlobalMemory {
 public:
  // Loads the slabs before all else. If there are none yet, it adds those that turn out to be worth it. Only a variant
  // for dense tensors, which gives its requirements, has slabs or wide accesses.
  GlobalMemory(Chip& chip, KernelParameters& parameters, const TileProgram& program, Size block,
               std::vector<Slab>& slabs, Requirements* if_dense);

  bool is_dense() const { return if_dense_ != nullptr; }
  // With the axes of the grid in terms of the block and the member.
  Size located(const Size& size) const { return located(size, chip_.geometry().member()); }
  Numbers load(const TileOp& op, const Index& domain, const Spots& spots);
  void store(const TileStore& store, const Spots& spots, const Numbers& values);
  // Whether the first layout is worth an exchange.
  bool stores_far_better(const TileStore& store, const Spots& these, const Spots& those);

 private:
  Size located(const Size& size, const Size& member) const;
  Size has_point(const Size& member) const;
  std::optional<Slab> slab_of(int buffer, const Size& offset, const Size& guard) const;
  std::optional<Slab> slab_of(const TileStore& store) const;
  bool is_mostly_read(const Slab& slab, const Index& domain) const;
  Runs direct_runs(int buffer, const Size& offset, const Size& guard, const Index& domain, const Spots& spots);
  Spots slab_spots(const Slab& slab) const;
  Runs slab_runs(const Slab& slab, const Spots& spots);
  Runs runs_of(int buffer, const std::vector<Access>& accesses);
  double share_of_lines(const Runs& runs, int buffer) const;
  Numbers read(int buffer, const Runs& runs);
  void write(int buffer, const Runs& runs, const Numbers& values);
  void report(const TileStore& store, const Spots& spots, const Numbers& values);

  Chip& chip_;
  KernelParameters& parameters_;
  const TileProgram& program_;
  Size block_;
  std::vector<Slab>& slabs_;
  Requirements* if_dense_;
  std::vector<const Tile*> loaded_;  // by slab
  bool may_add_slabs_;
};

}  // namespace ingot::codegen::cuda
