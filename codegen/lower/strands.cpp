#include "codegen/lower/strands.h"

#include <algorithm>

namespace ingot::codegen {
namespace {

std::optional<Strands> strands_at(const TileProgram& program, const Size& offset,
                                  const std::function<std::optional<int>(const Size& offset)>& member_at) {
  constexpr int64_t most_strands = 8;
  const int64_t count = stride_along(offset, program.axes.back().index).value_or(0).constant().value_or(0);
  if (count < 2 || count > most_strands) return std::nullopt;
  const auto own = static_cast<int>(*remainder(constant_term(offset), count).constant());
  Strands strands{.start = offset - own, .own = own};
  while (strands.count() < count) {
    const std::optional<int> member = member_at(strands.start + strands.count());
    if (!member) return std::nullopt;
    strands.members.push_back(*member);
  }
  return strands;
}

}  // namespace

std::optional<Strands> strands_of(const TileProgram& program, const TileOp& load) {
  return strands_at(program, load.index[0], [&](const Size& offset) {
    const auto found = std::ranges::find_if(program.ops, [&](const TileOp& op) {
      return op.reads(load.buffer) && op.index[0] == offset && op.guard == load.guard;
    });
    return found == program.ops.end() ? std::nullopt : std::optional<int>(found - program.ops.begin());
  });
}

std::optional<Strands> strands_of(const TileProgram& program, const TileStore& store) {
  return strands_at(program, store.index[0], [&](const Size& offset) {
    const auto is_there = [&](const TileStore& other) {
      return other.buffer == store.buffer && other.index[0] == offset && other.guard == store.guard;
    };
    return std::ranges::count_if(program.stores, is_there) == 1
               ? std::optional(std::ranges::find_if(program.stores, is_there)->value)
               : std::nullopt;
  });
}

Size as_one_strand(const TileProgram& program, const Strands& strands) {
  return strands.start - (strands.count() - 1) * program.axes.back().index;
}

}  // namespace ingot::codegen
