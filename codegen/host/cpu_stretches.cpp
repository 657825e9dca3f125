#include "codegen/host/cpu_stretches.h"

#include <algorithm>

#include "codegen/lower/addressing.h"

namespace ingot::codegen::host {
namespace {

using Role = TileAxis::Role;

// So many points repay the divisions that find them, and stay in the cache from one pass to the next.
constexpr int64_t usual_points = 4096;
// Where the other role has the innermost loop: of the row, and at least of the grid if accesses run along that.
constexpr int64_t outer_points = 64;
static_assert(usual_points <= Cuts::most_turned_points &&
              outer_points <= Cuts::most_turned_points / Cuts::turned_points);

Size how_many(const Size& points, int64_t within) { return floor_divide(within, max(points, 1)); }

Stretches single_points(const TileProgram& program, Role role) {
  const std::vector<TileAxis> axes = program.axes_with(role);
  return {axes, std::vector<Size>(axes.size(), 1)};
}

// Where the last axis is short, a stretch takes it several times.
Stretches in_lines(const TileProgram& program, Role role, int64_t most_points, const Size& work_of_a_point = 1) {
  Stretches stretches = single_points(program, role);
  if (stretches.axes.empty()) return stretches;
  const Size& line = stretches.axes.back().extent();
  stretches.lengths.back() = most_points;
  if (stretches.axes.size() > 1)
    stretches.lengths.rbegin()[1] =
        max(min(how_many(line * work_of_a_point, usual_points), how_many(line, most_points)), 1);
  return stretches;
}

// The axis along which an access runs, if that is not the last.
std::optional<size_t> axis_across(const TileProgram& program, const Size& offset) {
  const auto is_followed = [&](const TileAxis& axis) { return runs_along(program, offset, axis.index); };
  const auto axis = std::ranges::find_if(program.axes, is_followed);
  if (axis == program.axes.end() || is_followed(program.axes.back())) return std::nullopt;
  return axis - program.axes.begin();
}

Stretches for_map(const TileProgram& map) {
  for (const Size& offset : offsets_for_each_point(map)) {
    const std::optional<size_t> across = axis_across(map, offset);
    if (!across) continue;
    Stretches tiles = single_points(map, Role::Grid);
    tiles.lengths.back() = max(how_many(map.axes[*across].extent(), usual_points), Cuts::points_across);
    tiles.lengths[*across] = how_many(min(map.axes.back().extent(), Cuts::points_across), usual_points);
    return tiles;
  }
  return in_lines(map, Role::Grid, usual_points);
}

std::vector<TileAxis> axes_of_stretches(const Stretches& stretches) {
  std::vector<TileAxis> axes = stretches.axes;
  for (size_t axis = 0; axis < axes.size(); ++axis)
    axes[axis].index = Size::index("stretch", ceil_divide(axes[axis].extent(), stretches.lengths[axis]));
  return axes;
}

void count(const std::string& name, Expr end, int step, const std::function<void(Expr)>& body) {
  Builder& builder = end.builder();
  builder.loop(name, builder.integer(0), end, builder.integer(step), body);
}

}  // namespace

Expr Stretch::points() const {
  Expr points = first_number.builder().integer(1);
  for (const Run& run : runs) points = points * run.length;
  return points;
}

Stretch Stretch::at(const Packet& others) const {
  Stretch placed = *this;
  placed.first.coordinates.insert(others.coordinates.begin(), others.coordinates.end());
  return placed;
}

void Stretch::for_each_point(const PointBody& body) const {
  for_each_line([&](const Stretch& line) {
    count("i", line.points(), 1, [&](Expr step) { body(line.point(step), line.first_number + step); });
  });
}

void Stretch::for_each_number(const std::function<void(Expr)>& body) const {
  count("i", points(), 1, [&](Expr step) { body(first_number + step); });
}

void Stretch::for_each_group(int size, const std::function<void(const std::vector<Packet>&, Expr)>& body) const {
  for_each_line([&](const Stretch& line) {
    const Expr grouped = size > 1 ? line.points() / size * size : first_number.builder().integer(0);
    count("j", grouped, size, [&](Expr step) {
      std::vector<Packet> group;
      group.reserve(size);
      for (int member = 0; member < size; ++member) group.push_back(line.point(step + member));
      body(group, line.first_number + step);
    });
    count("j", line.points() - grouped, 1,
          [&](Expr step) { body({line.point(grouped + step)}, line.first_number + grouped + step); });
  });
}

void Stretch::for_each_line(const PartBody& body) const {
  if (runs.size() <= 1) return body(*this);
  count("line", runs[0].length, 1, [&](Expr step) {
    Stretch rest{first, {runs.begin() + 1, runs.end()}, first_number};
    rest.first.coordinates[runs[0].axis] = first.coordinates.at(runs[0].axis) + step;
    rest.first_number = first_number + step * rest.points();
    rest.for_each_line(body);
  });
}

void Stretch::for_each_part(int most_points, const PartBody& body) const {
  for_each_line([&](const Stretch& line) {
    count("part", line.points(), most_points,
          [&](Expr step) { body(line.part(step, minimum(line.points() - step, most_points))); });
  });
}

Packet Stretch::point(Expr step) const {
  Packet point = first;
  for (const Run& run : runs) point.coordinates[run.axis] = first.coordinates.at(run.axis) + step;
  return point;
}

Stretch Stretch::part(Expr step, Expr length) const {
  Stretch part{point(step), runs, first_number + step};
  for (Run& run : part.runs) run.length = length;
  return part;
}

Size Stretches::count() const {
  Size count = 1;
  for (const TileAxis& axis : axes_of_stretches(*this)) count = count * axis.extent();
  return count;
}

Size Stretches::points() const {
  Size points = 1;
  for (size_t axis = 0; axis < axes.size(); ++axis) points = points * min(axes[axis].extent(), lengths[axis]);
  return points;
}

Stretch Stretches::at(Expr number, KernelParameters& parameters) const {
  Builder& builder = parameters.builder();
  Stretch stretch{{{}, builder.truth(true)}, {}, builder.integer(0)};
  const std::vector<Expr> numbers = coordinates_at(number, axes_of_stretches(*this), parameters);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const Size& extent = axes[axis].extent();
    const Expr length = parameters.size(lengths[axis], "stretch");
    const Expr start = provably_nonnegative(lengths[axis] - extent) ? builder.integer(0) : numbers[axis] * length;
    stretch.first.coordinates[axes[axis].index] = start;
    if (lengths[axis] != 1)
      stretch.runs.push_back({axes[axis].index, minimum(parameters.size(extent) - start, length)});
  }
  return stretch;
}

Cuts cut_into_stretches(const TileProgram& program, const Size& row) {
  if (program.passes_over_row() == 0 && program.axes_with(Role::Row).empty()) return {for_map(program), {}};
  const auto goes_across = [&](const Size& offset) {
    const std::optional<size_t> across = axis_across(program, offset);
    return across && program.axes[*across].role != program.axes.back().role;
  };
  Cuts cuts{.row_is_fastest = !program.axes.empty() && program.axes.back().role == Role::Row};
  for (const int op : loads_for_each_point(program)) cuts.loads_across |= goes_across(program.ops[op].index[0]);
  for (const TileStore& store : program.stores)
    if (!store.combiner && is_stored_for_each_point(program, store) && goes_across(store.index[0]))
      cuts.stores_across.insert(store.index[0]);

  if (!cuts.row_is_fastest) {
    cuts.grid = in_lines(program, Role::Grid, Cuts::most_grid_points, row);
    cuts.row = in_lines(program, Role::Row, outer_points);
    return cuts;
  }
  const int64_t fewest_rows = cuts.loads_across || !cuts.stores_across.empty() ? outer_points : 1;
  cuts.grid = single_points(program, Role::Grid);
  if (!cuts.grid.axes.empty())
    cuts.grid.lengths.back() = max(min(how_many(row, usual_points), Cuts::most_grid_points), fewest_rows);
  cuts.row = in_lines(program, Role::Row, Cuts::most_row_points);
  return cuts;
}

}  // namespace ingot::codegen::host
