// A Tile program's values at the points that one thread holds.
#pragma once

#include "codegen/lower/shifts.h"
#include "codegen/lower/sizes.h"
#include "codegen/lower/strands.h"
#include "codegen/lower/variant.h"

namespace ingot::codegen {

// `width` points that follow each other along the program's last axis.
struct Packet {
  std::map<Size, Expr> coordinates;  // of the first, by the axes' indices
  Expr exists;                       // false beyond the end of an axis
  // Only a clamped packet has this. Beyond an end it repeats the last packet, and so is loaded without a guard.
  Expr is_within_row;
};

// Whether a packet's elements at this offset can be moved as one aligned access, given the right sizes.
bool is_packable(const TileProgram& program, const Size& offset, const Size& guard, int width);

class Registers {
 public:
  struct Setting {
    const TileProgram& program;  // addressed
    KernelParameters& parameters;
    Processor processor;
    bool is_aligned = false;                             // every packable access is
    bool widens_offsets = false;                         // to 64 bits, from indices of 32
    bool predicates_stores = false;                      // in place of a branch for each packet
    std::function<void(Expr offset, Expr term)> add_at;  // in place of a scatter's addition in memory
    Shifts shifts;
    std::set<Size> known_guards;  // that hold at all these points
  };

  // Ops that do not vary along the row are looked up in `per_row`, if given; its points repeat through these.
  Registers(const Setting& setting, std::vector<Packet> packets, int width, const Registers* per_row = nullptr);

  int width() const { return width_; }
  int size() const { return static_cast<int>(packets_.size()) * width_; }
  Expr coordinate(int packet, const Size& axis) const { return packets_[packet].coordinates.at(axis); }
  Expr exists(int point) const { return packets_[point / width_].exists; }
  // It is a term of its row's sum, though that row may repeat another.
  Expr is_term(int point) const;
  const Number& at(int op, int point) const;
  const std::vector<Number>& all(int op) const { return values_[op]; }
  SizeLowering sizes_at(int point) const;

  // One instruction of a load.
  struct Access {
    Expr pointer, offset, guard;
    int first_part, parts;  // counted through all points
  };
  void for_each_access(const TileOp& load, const std::function<void(const Access&)>& visit) const;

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
  Size unless_known(const Size& guard) const { return setting_.known_guards.contains(guard) ? 0 : guard; }
  Expr offset_at(int point, const Size& offset) const;
  int parts_in_an_access(DType dtype, const Size& offset, const Size& guard) const;
  Expr load_guard(const Size& guard, int point) const;
  std::vector<Number> load(int number);
  std::vector<Expr> load_shifted(const TileOp& op, const Shift& shift) const;
  std::vector<Expr> load_strand(const TileOp& op, const Strands& strands) const;
  std::vector<Number> map(const TileOp& op) const;
  std::vector<Number> search(const TileOp& op) const;
  Number compute(const TileOp& op, int point);
  void store(const TileStore& store, int first_point);
  void write(const TileStore& store, int first_point, Expr predicate);
  bool is_plain(const TileStore& store) const;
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

// Combines the items in a tree.
template <class T>
T in_pairs(std::vector<T> items, const auto& combine) {
  for (size_t distance = 1; distance < items.size(); distance *= 2)
    for (size_t i = 0; i + distance < items.size(); i += 2 * distance)
      items[i] = combine(items[i], items[i + distance]);
  return items[0];
}

}  // namespace ingot::codegen
