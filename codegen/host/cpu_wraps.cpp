#include "codegen/host/cpu_wraps.h"

namespace ingot::codegen::host {
namespace {

// Shorter parts cost more to begin than they save.
constexpr int shortest_period = 16;

// Of a size whose only index is at this coordinate.
Expr value_at(Expr coordinate, const Size& size, KernelParameters& parameters) {
  return SizeLowering{parameters.builder(), DType::I64, [&](const Atom&) { return coordinate; },
                      [&](const Size& invariant) { return parameters.size(invariant); }}(size);
}

bool wraps_along(const Size& axis, const Term& term) {
  if (term.factors.size() != 1 || term.factors[0]->kind != Atom::Kind::Remainder) return false;
  const std::vector<Size>& operands = term.factors[0]->operands;
  return !(operands[0] - axis).varies() && !operands[1].varies() && provably_nonnegative(operands[1]);
}

}  // namespace

void Wraps::take_from(TileProgram& program) {
  if (program.axes.empty()) return;
  axis_ = program.axes.back().index;
  for (TileOp& op : program.ops) {
    if (op.kind != TileOp::Kind::Load) continue;
    const Size offset = op.index[0];
    for (const Term& term : offset.terms()) {
      if (!wraps_along(axis_, term)) continue;
      const Size wrapped(term.factors[0]);
      const Size index = Size::index(text("wrapped.{}", indices_.size()), wrapped.atom()->operands[1]);
      op.index[0] = op.index[0] + term.coefficient * (indices_.emplace(wrapped, index).first->second - wrapped);
    }
  }
}

void Wraps::for_each_point(const Stretch& stretch, KernelParameters& parameters, const Stretch::PointBody& body) const {
  if (indices_.empty() || stretch.runs.empty() || stretch.runs.back().axis != axis_)
    return stretch.for_each_point(body);
  Expr has_long_parts = parameters.builder().truth(true);
  for (const auto& [wrapped, index] : indices_)
    has_long_parts = has_long_parts & (parameters.size(TileAxis{index}.extent()) >= shortest_period);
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
    for (const auto& [wrapped, index] : indices_)
      length = minimum(length, parameters.size(TileAxis{index}.extent()) - value_at(start, wrapped, parameters));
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
