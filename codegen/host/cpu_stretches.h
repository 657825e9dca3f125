// How a CPU kernel cuts its axes into *stretches*: boxes of points that it takes together.
#pragma once

#include "codegen/lower/registers.h"

namespace ingot::codegen::host {

// Each member that takes a body writes loops around it.
struct Stretch {
  struct Run {
    Size axis;
    Expr length;
  };
  using PointBody = std::function<void(const Packet& point, Expr number)>;
  using PartBody = std::function<void(const Stretch& part)>;

  Packet first;
  std::vector<Run> runs;  // the axes along which it may have several points; the last is innermost
  Expr first_number;      // points are numbered within the whole stretch, of which this may be a part

  Expr points() const;
  // The same points, which also have these coordinates on other axes.
  Stretch at(const Packet& others) const;
  void for_each_point(const PointBody& body) const;
  void for_each_number(const std::function<void(Expr)>& body) const;
  // So many neighbouring points at a time, and what is left of each line singly.
  void for_each_group(int size, const std::function<void(const std::vector<Packet>&, Expr number)>& body) const;
  // A *line* has only the innermost run, if there is any.
  void for_each_line(const PartBody& body) const;
  void for_each_part(int most_points, const PartBody& body) const;

  // Of a line.
  Packet point(Expr step) const;
  Stretch part(Expr step, Expr length) const;
};

// The axes of one role.
struct Stretches {
  std::vector<TileAxis> axes;
  std::vector<Size> lengths;  // of a whole stretch, along each axis

  Size count() const;
  // Of the first, which is the largest.
  Size points() const;
  Stretch at(Expr number, KernelParameters& parameters) const;
};

struct Cuts {
  // Where there are reductions, each point of the grid's stretch keeps its own on the stack.
  static constexpr int64_t most_grid_points = 512;
  // A stretch of a row is summed in its own type, and the stretches in 64 bits.
  static constexpr int64_t most_row_points = 1024;
  // An access that goes *across* the innermost loop takes a cache line for each point. Only so many of those stay until
  // the next loop comes back to them, if their stride is a power of two.
  static constexpr int points_across = 16;
  // Stores that go across wait on the stack instead, for so many points of the innermost loop and so many in all.
  static constexpr int turned_points = 64, most_turned_points = 4096;
  // For such stores, or for tiles. The caller's thread works too, and may have a small stack.
  static constexpr int64_t most_stack_bytes = 48 << 10;

  Stretches grid, row;
  bool row_is_fastest = false;
  bool loads_across = false;     // from the grid to the row, or the other way
  std::set<Size> stores_across;  // by their offsets

  bool goes_across(const TileStore& store) const { return stores_across.contains(store.index[0]); }
};

// For an addressed program. They depend on its sizes alone, of which `row` is the length of a row.
Cuts cut_into_stretches(const TileProgram& program, const Size& row);

}  // namespace ingot::codegen::host
