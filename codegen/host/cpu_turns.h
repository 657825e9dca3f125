// A store that goes across the innermost loop would take a cache line for each point. Its values are *turned* instead:
// they wait on the stack, and are stored in loops of their own.
#pragma once

#include "codegen/host/cpu_stretches.h"
#include "codegen/lower/reducer.h"

namespace ingot::codegen::host {

class Turns {
 public:
  Turns(const Registers::Setting& setting, const Cuts& cuts) : setting_(setting), cuts_(cuts) {}

  // Takes those of a pass's stores that gain from it and have room, and gives the rest.
  std::vector<TileStore> take_from(std::span<const TileStore> stores);
  bool empty() const { return turns_.empty(); }

  // `inner` is the part of a stretch that the innermost loop takes, and `outer` the stretch of the other role.
  static Expr place_of(const Stretch& inner, Expr inner_number, Expr outer_number);
  void keep(Registers& registers, Expr place) const;
  void store(const Stretch& inner, const Stretch& outer) const;

 private:
  struct Turn {
    TileStore store;
    StateArray values;
  };

  const Registers::Setting& setting_;
  const Cuts& cuts_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  int64_t spare_bytes_ = Cuts::most_stack_bytes;
  std::vector<Turn> turns_;
};

}  // namespace ingot::codegen::host
