// Shared memory in which a block keeps rows between their passes. There is a *shelf* for each load. Nothing here places
// a barrier: where threads share places, that is the caller's to do.
#pragma once

#include "codegen/cuda/chunks.h"

namespace ingot::codegen::cuda {

// The types of the shelves, widest first. Stores take the place of loads of their type, and the rest need more.
std::vector<DType> shelf_types(const TileProgram& program, std::span<const TileStore> stores = {});
// Of all such shelves, for one point.
int shelved_bytes(std::span<const DType> types);

class Shelves {
 public:
  struct Shelf {
    Expr array;
    DType dtype;
    int op = -1;  // whose values it has
  };
  using Contents = std::vector<Shelf>;
  // Counted in points. What tells one chunk from another is the caller's choice.
  using PlaceOfPacket = std::function<Expr(Expr chunk, const Registers& points, int packet)>;

  // Whether the points beyond the end of a row have places too, or must be left alone.
  enum class Ends : uint8_t { Padded, Tight };

  Shelves(const Registers::Setting& setting, std::span<const DType> types, int64_t points, Ends ends,
          PlaceOfPacket place);

  // The same shelves, with the points dealt out in another way.
  Shelves at(PlaceOfPacket place) const;

  // What `fetch` and `recall` go by. At first it is the loads.
  const Contents& contents() const { return contents_; }
  void hold(Contents contents) { contents_ = std::move(contents); }

  // Starts to copy the loads at these points. `await` ends all such copies.
  void fetch(Expr chunk, const Registers& points) const;
  void await() const;
  void recall(Expr chunk, Registers& points) const;
  // These two write over the loads, and give the new contents. The first puts there the last values that the points
  // have on the way to these ops, if the shelves have room. The second puts the stores' values, in their order.
  Contents keep_for(std::span<const int> ops, Expr chunk, const Registers& points) const;
  Contents put(std::span<const TileStore> stores, Expr chunk, const Registers& points) const;

 private:
  Expr has_place(const Registers& points, int point) const;
  void write(const Shelf& shelf, Expr chunk, const Registers& points) const;

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  Ends ends_;
  PlaceOfPacket place_;
  std::vector<Shelf> all_;
  Contents contents_;
};

}  // namespace ingot::codegen::cuda
