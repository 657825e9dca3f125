// The body of a kernel that scans its rows.
#pragma once

#include "codegen/cuda/chunks.h"
#include "codegen/cuda/look_back.h"

namespace ingot::codegen::cuda {

// Whether the data of an addressed program that crosses changes its deal only on the way to the runs and from them.
bool goes_straight_to_runs(const TileProgram& program);

class Scan {
 public:
  Scan(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks);

  // Gives the block its number.
  Expr begin() const { return look_back_.begin(); }
  // A block has a whole row, or one chunk of a row that is split, as that of a long scan always is.
  void write(Block block, Registers& per_row);

 private:
  void write_short(const Registers& per_row);
  void write_long(Block block, const Registers& per_row);
  void prefetch_after(Expr split, const Registers& per_row) const;
  // Combines each with those before it.
  std::vector<State> scanned(std::vector<State> run) const;
  std::vector<State> load(Registers& along, Expr start);
  void store(const std::vector<State>& states, Registers& along, Expr start);

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  const KernelLayout& layout_;
  Lanes& lanes_;
  Chunks& chunks_;
  const RowPass& pass_ = layout_.passes[0];
  Deal deal_of_loads_, deal_of_stores_;
  Reducer reducer_{setting_, pass_.accumulated[0]};
  Reducer wide_ = reducer_.widened();  // for what goes from chunk to chunk
  LookBack look_back_{setting_.parameters, layout_, lanes_, wide_};
};

}  // namespace ingot::codegen::cuda
