#include "codegen/host/cpu_turns.h"

namespace ingot::codegen::host {

std::vector<TileStore> Turns::take_from(std::span<const TileStore> stores) {
  // A scan along memory takes an element at a time, which hides its stores.
  const bool gains = !program_.has(TileOp::Kind::Scan) || !cuts_.row_is_fastest;
  const auto allocate = [&](DType part) { return builder_.array("turned", part, Cuts::most_turned_points); };
  turns_.clear();
  std::vector<TileStore> rest;
  for (const TileStore& store : stores) {
    const DType dtype = program_.ops[store.value].dtype;
    const int64_t bytes = int64_t{Cuts::most_turned_points} * part_count(dtype) * byte_size(held_dtype(dtype));
    if (gains && cuts_.goes_across(store) && bytes <= spare_bytes_) {
      spare_bytes_ -= bytes;
      turns_.push_back({store, {make_constant(builder_, Integer{0}, dtype).parts, allocate}});
    } else {
      rest.push_back(store);
    }
  }
  return rest;
}

Expr Turns::place_of(const Stretch& inner, Expr inner_number, Expr outer_number) {
  return outer_number * inner.points() + (inner_number - inner.first_number);
}

void Turns::keep(Registers& registers, Expr place) const {
  for (const auto& [store, values] : turns_) {
    registers.evaluate({&store.value, 1});
    values.store(place, registers.at(store.value, 0).parts);
  }
}

// The innermost loop follows the stores, unless it would be too short.
void Turns::store(const Stretch& inner, const Stretch& outer) const {
  constexpr int few_points = 8;
  if (turns_.empty()) return;
  const auto write = [&](const Packet& point, Expr inner_number, Expr outer_number) {
    for (const auto& [store, values] : turns_) {
      Registers registers(setting_, {point}, 1);
      const State value = values.load(place_of(inner, inner_number, outer_number));
      registers.set(store.value, {{program_.ops[store.value].dtype, value}});
      registers.store({&store, 1}, builder_.truth(true));
    }
  };
  const auto nest = [](const Stretch& slow, const Stretch& fast, const auto& body) {
    slow.for_each_point([&](const Packet& line, Expr i) {
      fast.at(line).for_each_point([&](const Packet& point, Expr j) { body(point, i, j); });
    });
  };
  builder_.when(
      outer.points() >= few_points, [&] { nest(inner, outer, write); },
      [&] { nest(outer, inner, [&](const Packet& point, Expr i, Expr j) { write(point, j, i); }); });
}

}  // namespace ingot::codegen::host
