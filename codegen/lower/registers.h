// A Tile program's values at the points that one thread holds.
#pragma once

#include "codegen/lower/sizes.h"
#include "codegen/lower/variant.h"

namespace ingot::codegen {

// `width` points that follow each other along the program's last axis.
struct Packet {
  std::map<Size, Expr> coordinates;  // of the first, by the axes' indices
  Expr exists;                       // false beyond the end of an axis
};

// Whether a packet's elements at this offset can be moved as one aligned access, given the right sizes.
bool is_packable(const TileProgram& program, const Size& offset, const Size& guard, int width);

class Registers {
 public:
  struct Setting {
    const TileProgram& program;  // addressed
    KernelParameters& parameters;
    Processor processor;
    bool is_aligned = false;  // every packable access is
  };

  // Ops that do not vary along the row are looked up in `per_row`, if given; its points repeat through these.
  Registers(const Setting& setting, std::vector<Packet> packets, int width, const Registers* per_row = nullptr);

  int size() const { return static_cast<int>(packets_.size()) * width_; }
  Expr exists(int point) const { return packets_[point / width_].exists; }
  const Number& at(int op, int point) const;
  const std::vector<Number>& all(int op) const { return values_[op]; }

  // Gives a reduction or a scan its values.
  void set(int op, std::vector<Number> values) { values_[op] = std::move(values); }
  // By op: whether `evaluate` would have to compute it.
  std::vector<bool> missing_for(std::span<const int> ops) const;
  // Computes these ops, and all that they need and that is not here yet.
  void evaluate(std::span<const int> ops);
  // Evaluates every stored value before it stores any.
  void store(std::span<const TileStore> stores, Expr condition);

 private:
  bool is_elsewhere(int op) const { return per_row_ != nullptr && !setting_.program.ops[op].varies; }
  SizeLowering sizes_at(int point) const;
  bool is_packed(const Size& offset, const Size& guard) const;
  std::vector<Number> load(const TileOp& op);
  std::vector<Number> map(const TileOp& op) const;
  Number compute(const TileOp& op, int point);
  void store(const TileStore& store, int first_point);
  void scatter(const TileStore& store, int point);

  Setting setting_;
  std::vector<Packet> packets_;
  int width_;
  const Registers* per_row_;
  std::vector<std::vector<Number>> values_;  // by op, then by point
};

// Of a reduction or a scan: a number's parts; for an ArgReduce, a value and its position.
using State = std::vector<Expr>;
State select(Expr condition, State a, const State& b);

}  // namespace ingot::codegen
