// A *pack*: neighbouring points of a CPU kernel's grid, its *members*, whose tiles lie interleaved on the stack. A loop
// over the pack's lanes is then a vector instruction, whatever the shape of the tiles.
#pragma once

#include "codegen/lower/reducer.h"

namespace ingot::codegen::host {

class Pack {
 public:
  using Body = std::function<void(Expr)>;

  // At the end of the grid, some lanes have no member.
  Pack(int lanes, Expr members) : lanes_(lanes), members_(members) {}

  Builder& builder() const { return members_.builder(); }
  int lanes() const { return lanes_; }
  Expr members() const { return members_; }

  void for_each_lane(const Body& body) const;
  // For what reaches outside the pack, or goes to another element in each member.
  void for_each_member(const Body& body) const;

 private:
  int lanes_;
  Expr members_;
};

class PackedTile {
 public:
  // With one lane, all members have the same tile.
  PackedTile(Builder& builder, DType dtype, int64_t elements, int lanes);

  DType dtype() const { return dtype_; }
  Number load(Expr element, Expr lane) const { return {dtype_, parts_.load(place(element, lane))}; }
  void store(Expr element, Expr lane, const Number& value) const { parts_.store(place(element, lane), value.parts); }
  void clear() const;

 private:
  Expr place(Expr element, Expr lane) const { return lanes_ == 1 ? element : element * lanes_ + lane; }

  DType dtype_;
  int lanes_;
  int64_t count_;
  Number zero_;
  StateArray parts_;
};

}  // namespace ingot::codegen::host
