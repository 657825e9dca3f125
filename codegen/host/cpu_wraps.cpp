#include "codegen/host/cpu_wraps.h"

#include <algorithm>

namespace ingot::codegen::host {
namespace {

// Shorter parts cost more to begin than they save.
constexpr int shortest_period = 16;

// Of a size whose only index is at this coordinate.
Expr value_at(Expr coordinate, const Size& size, KernelParameters& parameters) {
  return SizeLowering{parameters.builder(), DType::I64, [&](const Atom&) { return coordinate; },
                      [&](const Size& invariant) { return parameters.size(invariant); }}(size);
}

// What rises within a position that is a remainder, a bound or a mirror of it.
const Size& inner_of(const Atom& atom) {
  const auto rises = [](const Size& operand) {
    return std::ranges::any_of(operand.terms(),
                               [](const Term& term) { return term.coefficient == 1 && Size({term}).varies(); });
  };
  const auto found = std::ranges::find_if(atom.operands, rises);
  return found == atom.operands.end() ? atom.operands[0] : *found;
}

// Null, unless the position is one atom and what does not vary.
const Atom* varying_atom(const Size& position) {
  const auto varies = [](const Term& term) { return Size({term}).varies(); };
  if (std::ranges::count_if(position.terms(), varies) != 1) return nullptr;
  const Term& term = *std::ranges::find_if(position.terms(), varies);
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].get() : nullptr;
}

bool rises_in_parts(const Size& position, const Size& axis) {
  const Atom* atom = varying_atom(position);
  if (atom == nullptr || atom->kind == Atom::Kind::Quotient) return false;
  if (atom->kind == Atom::Kind::Index) return !(position - axis).varies();
  const Size& inner = inner_of(*atom);
  if (atom->kind == Atom::Kind::Remainder && (atom->operands[1].varies() || !provably_nonnegative(atom->operands[1])))
    return false;
  const auto suits = [&](const Size& operand) {
    return operand == inner || !operand.varies() || (atom->kind == Atom::Kind::Min && !(operand + inner).varies());
  };
  return std::ranges::all_of(atom->operands, suits) && rises_in_parts(inner, axis);
}

}  // namespace

void Wraps::take_from(TileProgram& program) {
  if (program.axes.empty()) return;
  axis_ = program.axes.back().index;
  for (TileOp& op : program.ops) {
    if (op.kind != TileOp::Kind::Load) continue;
    const Size offset = op.index[0];
    for (const Term& term : offset.terms()) {
      if (term.factors.size() != 1) continue;
      const Size wrapped(term.factors[0]);
      if (wrapped == axis_ || !rises_in_parts(wrapped, axis_)) continue;
      const Size index = Size::index(text("wrapped.{}", indices_.size()), Interval().high);
      op.index[0] = op.index[0] + term.coefficient * (indices_.emplace(wrapped, index).first->second - wrapped);
      add_limits(wrapped);
    }
  }
}

// Where a position stays or falls, a limit is under 1.
void Wraps::add_limits(const Size& position) {
  const Atom& atom = *varying_atom(position);
  if (atom.kind == Atom::Kind::Index) return;
  const Size& inner = inner_of(atom);
  const Size extent = TileAxis{axis_}.extent();
  add_limits(inner);
  periods_.insert(atom.kind == Atom::Kind::Remainder ? atom.operands[1] : extent);
  for (const Size& other : atom.operands) {
    if (other == inner) continue;
    if (atom.kind == Atom::Kind::Remainder)
      limits_.insert(other - remainder(inner, other));
    else if (atom.kind == Atom::Kind::Max)
      limits_.insert(extent * is_negative(other - inner - 1));
    else
      limits_.insert(floor_divide(other - inner, other.varies() ? 2 : 1) + 1);
  }
}

void Wraps::for_each_point(const Stretch& stretch, KernelParameters& parameters, const Stretch::PointBody& body) const {
  if (indices_.empty() || stretch.runs.empty() || stretch.runs.back().axis != axis_)
    return stretch.for_each_point(body);
  Expr has_long_parts = parameters.builder().truth(true);
  for (const Size& period : periods_) has_long_parts = has_long_parts & (parameters.size(period) >= shortest_period);
  const auto take_singly = [&](Packet point, Expr number) {
    for (const auto& [wrapped, index] : indices_)
      point.coordinates[index] = value_at(point.coordinates.at(axis_), wrapped, parameters);
    body(point, number);
  };
  parameters.builder().when(
      has_long_parts,
      [&] { stretch.for_each_line([&](const Stretch& line) { for_each_part(line, parameters, body); }); },
      [&] { stretch.for_each_point(take_singly); });
}

void Wraps::for_each_part(const Stretch& line, KernelParameters& parameters, const Stretch::PointBody& body) const {
  Builder& builder = parameters.builder();
  const scalar::Variable done = builder.variable("done", builder.integer(0));
  const auto take_part = [&](Expr) {
    const Expr step = done.get();
    const Expr start = line.point(step).coordinates.at(axis_);
    Expr length = line.points() - step;
    for (const Size& limit : limits_) length = minimum(length, value_at(start, limit, parameters));
    length = maximum(length, builder.integer(1));
    line.part(step, length).for_each_point([&](Packet point, Expr number) {
      for (const auto& [wrapped, index] : indices_)
        point.coordinates[index] = value_at(start, wrapped, parameters) + (point.coordinates.at(axis_) - start);
      body(point, number);
    });
    done.set(step + length);
    builder.break_if(step + length >= line.points());
  };
  builder.loop("part", builder.integer(0), line.points(), builder.integer(1), take_part, {.may_break = true});
}

}  // namespace ingot::codegen::host
