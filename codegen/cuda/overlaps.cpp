#include "codegen/cuda/overlaps.h"

#include <algorithm>

namespace ingot::codegen::cuda {
namespace {

using Kind = TileOp::Kind;
using Role = TileAxis::Role;

// By op.
std::vector<bool> ops_with(Overlap overlap, const TileProgram& program, const Size& window, const Size& tap) {
  const int shift = overlap == Overlap::SameTap ? 0 : overlap == Overlap::EarlierTap ? -1 : 1;
  const auto stays = [&](const Size& size) {
    return substitute(size, Index{window, tap}, Index{window + 1, tap + shift}) == size;
  };
  std::vector<bool> has_it;
  for (const TileOp& op : program.ops)
    has_it.push_back(!op.reduces() && stays(op.guard) && std::ranges::all_of(op.index, stays) &&
                     std::ranges::all_of(op.operands, [&](int operand) -> bool { return has_it[operand]; }));
  return has_it;
}

bool is_convex(const Size& guard, const Size& window, const Size& tap) {
  if (guard.atom() == nullptr || guard.atom()->kind != Atom::Kind::Min)
    return stride_along(guard, window) && stride_along(guard, tap);
  return std::ranges::all_of(guard.atom()->operands, [&](const Size& one) { return is_convex(one, window, tap); });
}

}  // namespace

Overlaps::Overlaps(const TileProgram& program, const RowPass& pass) {
  const Size window = program.indices_with(Role::Grid).back();
  const Size tap = program.indices_with(Role::Row).back();
  std::map<int, Overlap> overlaps;
  for (const Overlap overlap : {Overlap::SameTap, Overlap::EarlierTap, Overlap::LaterTap}) {
    const std::vector<bool> has_it = ops_with(overlap, program, window, tap);
    for (int op = 0; op < std::ssize(program.ops); ++op) {
      const bool is_data = program.ops[op].kind == Kind::Load || program.ops[op].kind == Kind::Map;
      if (has_it[op] && is_data && program.ops[op].varies && program.varies_along(op, tap))
        overlaps.emplace(op, overlap);
    }
  }
  const auto is_at_hand = [&](int op) { return !program.ops[op].varies || overlaps.contains(op); };
  for (const int number : program.sources_of({pass.inputs.begin(), pass.inputs.end()}, is_at_hand)) {
    const TileOp& op = program.ops[number];
    if (overlaps.contains(number)) values[overlaps.at(number)].push_back(number);
    if (op.kind == Kind::Holds && op.varies && op.operands.empty() && is_convex(op.guard, window, tap))
      convex_masks.push_back(number);
  }
}

}  // namespace ingot::codegen::cuda
