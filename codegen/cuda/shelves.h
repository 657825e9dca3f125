// Shared memory in which a block keeps several chunks of a row between its passes. There is a *shelf* for each load,
// and each thread has places of its own on it, so nothing here needs a barrier.
#pragma once

#include "codegen/cuda/chunks.h"

namespace ingot::codegen::cuda {

// Of all shelves, for one chunk of a block.
int shelved_bytes(const TileProgram& program, const KernelLayout& layout);

class Shelves {
 public:
  Shelves(const Registers::Setting& setting, const KernelLayout& layout, const Lanes& lanes, const Chunks& chunks);

  // Starts to copy the chunk that begins at `start` to the place of this trip. `await` ends all such copies.
  void fetch(Expr trip, Expr start, const Registers& per_row) const;
  void await() const;
  Registers recall(Expr trip, Expr start, const Registers& per_row) const;
  // Replaces the loads by the last values that the chunk has on the way to these ops, if the shelves have room.
  // Code that is written after this recalls those values, and may fetch no more.
  void keep_for(std::span<const int> ops, Expr trip, const Registers& chunk);

 private:
  struct Shelf {
    Expr array;
    int op;
  };

  int width() const { return layout_.grid.width * layout_.row.width; }
  // Of the first part of a packet.
  Expr place(const Shelf& shelf, Expr trip, int packet) const;
  std::vector<Number> read(const Shelf& shelf, Expr trip) const;
  void write(const Shelf& shelf, Expr trip, const std::vector<Number>& values) const;

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  const KernelLayout& layout_;
  const Lanes& lanes_;
  const Chunks& chunks_;
  std::vector<Shelf> shelves_;
};

}  // namespace ingot::codegen::cuda
