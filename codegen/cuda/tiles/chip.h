// A block's tiles. Each lives in registers, in a layout of its own; where a reader's layout differs, the elements go
// through shared memory. But for those of a relay, barriers are left to barriers.h.
#pragma once

#include "codegen/cuda/tiles/runs.h"
#include "codegen/cuda/tiles/shared_memory.h"
#include "codegen/cuda/tiles/spots.h"
#include "codegen/lower/sizes.h"
#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

using Numbers = std::vector<Number>;
// Computes an operand at these spots.
using Source = std::function<Numbers(const Spots&)>;

struct Tile {
  std::string name;  // unique in its kernel
  Shape shape;
  Spots spots;
  Numbers values;
};

class Chip {
 public:
  // In a rehearsal the chip only notes the plan's uses, and what it writes is worthless.
  Chip(KernelParameters& parameters, scalar::Module& module, const Geometry& geometry, Size block, SharedPlan& plan,
       bool is_rehearsal);

  Builder& builder() const { return parameters_.builder(); }
  const Geometry& geometry() const { return geometry_; }
  bool is_frugal() const { return plan_.is_frugal; }

  Expr size(const Size& size);
  Expr holds(const Size& nonnegative);
  // An index for a number that is known only at run time.
  Size bind(Expr value, int64_t extent);

  // The body may read tiles, but keeps none.
  void loop(int64_t trips, const std::function<void(const Size&)>& body);

  // Runs the body for each value of this index. The tiles that it keeps end with each trip.
  void repeat(const Size& trip, const std::function<void()>& body);

  std::string new_name(const std::string& stem) { return stem + std::to_string(names_++); }
  // `period` is a distance between the elements that neighbouring threads write, if the shape does not show it.
  const Tile& keep(Tile tile, int64_t period = 0);
  Numbers read(const Tile& tile, const Spots& spots);

  // The parts of elements as they lie in memory, moved in as few accesses as can be.
  std::vector<Expr> load(Expr pointer, const Runs& runs, scalar::Flags flags);
  void store(Expr pointer, const Runs& runs, const std::vector<Expr>& parts);
  // Constant complex numbers in global memory.
  Expr table(const std::string& name, DType dtype, const std::vector<std::complex<double>>& numbers);

  // Among a member's lanes, which must lie within a warp.
  Number shuffle(Number x, Expr lane);
  Expr greatest(Expr word);

 private:
  struct Kept {
    Tile tile;
    std::map<Size, size_t> by_position;
    Expr array;
    std::map<Cell, Number> relayed;
  };

  Expr leaf(const Atom& atom);
  Cell cell_of(const Tile& tile, const Spot& spot) const;
  void share(Kept& kept, const std::vector<Cell>& cells);
  std::vector<Expr> relay(const Kept& kept, const std::vector<Cell>& cells, const std::vector<Expr>& parts);
  Runs shared_runs(const Kept& kept, const std::vector<Cell>& cells) const;
  Numbers fetch(const Kept& kept, const std::vector<Cell>& cells);

  KernelParameters& parameters_;
  scalar::Module& module_;
  const Geometry& geometry_;
  Size block_;
  SharedPlan& plan_;
  bool is_rehearsal_;
  SizeLowering lowering_;
  std::map<Size, Expr> sizes_, conditions_;
  std::map<std::string, Expr> bound_;
  std::map<std::string, Kept> tiles_;
  int names_ = 0, clock_ = 0;
};

}  // namespace ingot::codegen::cuda
