// A *walk*: a thread has a short row to itself on shelves, or a few lanes have a longer one, and go along it once for
// each pass. Unlike a row in registers, it leaves few lanes idle whatever its length.
#pragma once

#include "codegen/cuda/shelves.h"

namespace ingot::codegen::cuda {

// Of a block that walks. Twelve then fit on a multiprocessor of sm_90.
constexpr int bytes_for_walks = 17 << 10;

// Whether an addressed program has anything to put on shelves.
bool suits_walks(const TileProgram& program);

// Gives a block so many walks, at the calls that have enough of them to fill the GPU.
void lay_out_walks(const TileProgram& program, const Size& walks, KernelLayout& layout, Variant& variant);

class Walk {
 public:
  // The shelves have the loads, and a chunk there goes by its start.
  Walk(const Registers::Setting& setting, Lanes& lanes, const Chunks& chunks, Shelves& shelves, Registers& per_row)
      : setting_(setting), lanes_(lanes), chunks_(chunks), shelves_(shelves), per_row_(per_row) {}

  // Makes the passes and the final stores. `store` gets points that have all that the last pass stores.
  void write(std::span<const RowPass> passes, const Chunks::TakeChunk& store);

 private:
  void go_along(const RowPass& pass, const Chunks::TakeChunk& add_up, const Chunks::TakeChunk& store);
  // It may leave values for the pass that stores, if that comes next.
  void reduce(const RowPass& pass, const RowPass* next, const Chunks::TakeChunk& store);
  void scan(const RowPass& pass, const Chunks::TakeChunk& store);

  const Registers::Setting& setting_;
  Lanes& lanes_;
  const Chunks& chunks_;
  Shelves& shelves_;
  Registers& per_row_;
};

// Walks down columns, whose threads each fetch and store their own points.
void lay_out_column_walks(const TileProgram& program, KernelLayout& layout, Variant& variant);
void write_column_walk(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes,
                       const Chunks& chunks, Registers& per_row);

}  // namespace ingot::codegen::cuda
