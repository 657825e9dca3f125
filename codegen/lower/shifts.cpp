#include "codegen/lower/shifts.h"

#include <algorithm>
#include <ranges>

namespace ingot::codegen {
namespace {

// What is left of a guard without its tests of the rim. Nothing, if it has others along the axis.
std::optional<Size> guard_of_line(const Size& guard, const Size& axis) {
  const bool has_several = guard.atom() != nullptr && guard.atom()->kind == Atom::Kind::Min;
  Size rest = 0;
  for (const Size& test : has_several ? guard.atom()->operands : std::vector{guard}) {
    if (!depends_on(test, axis))
      rest = min(rest, test);
    else if (!holds_but_for_rim(test, axis))
      return std::nullopt;
  }
  return rest;
}

// Whether the axis then runs along a whole line of the buffer, all of which exists if any of it does.
bool begins_line(const Size& offset, const Buffer& buffer, const Size& extent) {
  const auto is_line = [&](size_t axes) { return product(std::span(buffer.shape).last(axes)) == extent; };
  return remainder(offset, extent) == 0 &&
         std::ranges::any_of(std::views::iota(size_t{1}, buffer.shape.size() + 1), is_line);
}

std::optional<Shift> shift_of(const TileOp& load, const Buffer& buffer, const TileAxis& axis, int width) {
  const int furthest = std::min(width - 1, widest_rim);
  for (int tried = 0; tried <= 2 * furthest; ++tried) {
    const int distance = tried % 2 == 0 ? tried / 2 : -(tried + 1) / 2;
    const Size offset = substitute(load.index[0], Index{axis.index}, Index{axis.index - distance});
    if (depends_on(offset - axis.index, axis.index) || !begins_line(offset - axis.index, buffer, axis.extent()))
      continue;
    const std::optional<Size> guard = guard_of_line(load.guard, axis.index);
    if (!guard || (distance == 0 && !depends_on(load.guard, axis.index))) break;
    return Shift{offset, *guard, distance};
  }
  return std::nullopt;
}

}  // namespace

bool holds_but_for_rim(const Size& guard, const Size& axis) {
  const Size inner = Size::index("inner", TileAxis{axis}.extent() - 2 * widest_rim);
  return provably_nonnegative(substitute(guard, Index{axis}, Index{inner + widest_rim}));
}

Shifts shifts_of(const TileProgram& program, std::span<const Buffer> buffers, int width) {
  const TileAxis& axis = program.axes.back();
  Shifts shifts;
  for (int number = 0; number < std::ssize(program.ops) && width > 1; ++number) {
    const TileOp& load = program.ops[number];
    if (load.kind != TileOp::Kind::Load || !load.operands.empty() || !depends_on(load.index[0], axis.index)) continue;
    if (depends_on(load.guard, axis.index) && axis.extent().bounds().high <= 2 * widest_rim) continue;
    std::optional<Shift> shift = shift_of(load, buffers[load.buffer], axis, width);
    if (!shift) continue;
    const auto is_always_loaded = [&](const TileOp& op) {
      return op.reads(load.buffer) && op.index[0] == shift->offset && op.guard == 0;
    };
    if (std::ranges::any_of(program.ops, is_always_loaded)) shift->guard = 0;
    shifts.emplace(number, *shift);
  }
  return shifts;
}

}  // namespace ingot::codegen
