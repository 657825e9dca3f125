#include "codegen/cuda/windows.h"

#include <ranges>
#include <utility>

#include "codegen/cuda/pieces.h"
#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

constexpr scalar::Flags uniform{.is_uniform = true};

class WindowWriter {
 public:
  WindowWriter(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Block block)
      : setting_(setting), layout_(layout), all_lanes_(lanes), block_(block) {
    const Expr last = index(all_pieces(program_, layout) - 1, "last_piece");
    const Expr log2_row_lanes = index(layout.row.log2_lanes, "log2_row_lanes");
    const Expr own =
        (block.grid_chunk * index(floor_divide(layout.most_threads, layout.grid.lanes)) + group_) >> log2_row_lanes;
    const auto [line, piece] = setting.parameters.digits(minimum(own, last), pieces_in_a_line(program_, layout));
    line_ = with_outer_axes({{}, (own <= last) & equal(row_lane_, 0)}, Role::Grid, line);
    first_ = (piece * index(layout.grid.chunk(), "piece_step")).named("first");
    windows_ = minimum(index(TileAxis{window_}.extent()) - first_, index(layout.grid.chunk())).named("windows");
  }

  void write() const {
    std::vector<Packet> run;
    for (int point = 0; point < run_; ++point) run.push_back(clamped(line_, point, {}));
    Registers per_row(setting_, run, 1);
    for (const RowPass& pass : layout_.passes) make_pass(pass, per_row);
    store(per_row);
  }

 private:
  struct Stretch {
    const Overlaps& overlaps;
    const std::map<int, StateArray>& stocks;
    Packet line;  // with the row's other axes
    Expr start, taps;
  };

  Expr index(const Size& size, const std::string& name = {}) const { return setting_.parameters.size(size, name); }

  Packet with_outer_axes(Packet packet, Role role, Expr position) const {
    std::vector<TileAxis> axes = program_.axes_with(role);
    axes.pop_back();
    const std::vector<Expr> coordinates = coordinates_at(position, axes, setting_.parameters);
    for (size_t axis = 0; axis < axes.size(); ++axis) packet.coordinates[axes[axis].index] = coordinates[axis];
    return packet;
  }

  Packet at(Packet packet, Expr window, Expr tap) const {
    packet.coordinates[window_] = first_ + window;
    if (tap) packet.coordinates[tap_] = tap;
    return packet;
  }

  // A point of the thread's run.
  Packet clamped(Packet line, int point, Expr tap) const {
    line.is_within_row = builder_.truth(true);
    return at(line, minimum(lane_ * run_ + point, windows_ - 1), tap);
  }

  Expr first_place(Overlap overlap) const { return group_ * index(places_of_a_piece(overlap, layout_), "pitch"); }

  // Moves `offset` past it.
  StateArray stock_for(int op, int places, int& offset) const {
    const auto allocate = [&](DType element) {
      const int start = std::exchange(offset, offset + places * byte_size(element));
      return builder_.pooled_array("stock", element, places, start, {.is_shared = true});
    };
    return {make_constant(builder_, Integer{0}, program_.ops[op].dtype).parts, allocate};
  }

  // The widest come first, and so all are aligned.
  std::map<int, StateArray> stocks_for(const Overlaps& overlaps) const {
    std::multimap<int, std::pair<int, Overlap>, std::greater<>> by_width;
    for (const auto& [overlap, ops] : overlaps.values)
      for (const int op : ops) by_width.emplace(byte_size(held_dtype(program_.ops[op].dtype)), std::pair(op, overlap));
    std::map<int, StateArray> stocks;
    int offset = 0;
    for (const auto& [op, overlap] : by_width | std::views::values)
      stocks.emplace(op, stock_for(op, places_of_a_block(overlap, layout_), offset));
    return stocks;
  }

  // A sum is taken a stretch at a time, so that long ones lose few digits.
  void make_pass(const RowPass& pass, Registers& per_row) const {
    const Overlaps overlaps(program_, pass);
    const std::map<int, StateArray> stocks = stocks_for(overlaps);
    per_row.evaluate(pass.per_row);
    const Tallies tallies(setting_, pass, run_);
    const Size length = TileAxis{tap_}.extent();
    const Expr stretches = index(all_stretches(program_), "stretches");
    const auto take_stretches = [&](Expr first) {
      const Expr exists = first + row_lane_ < stretches;
      const auto [outer, own] = setting_.parameters.digits(first + row_lane_, ceil_divide(length, taps_in_a_stretch));
      const Expr start = (own * taps_in_a_stretch).named("start");
      const Stretch stretch{overlaps, stocks, with_outer_axes(line_, Role::Row, outer), start,
                            minimum(index(length) - start, taps_in_a_stretch).named("taps")};
      builder_.when(exists, [&] { stock_up(stretch); });
      builder_.when(exists, [&] {
        const Tallies more(setting_, pass, run_);
        add_up(stretch, pass, more, per_row);
        for (size_t i = 0; i < tallies.size(); ++i)
          tallies[i].totals.add(tallies[i].reducer, [&](size_t row) { return more[i].totals.get()[row]; });
      });
    };
    builder_.loop("stretch", block_.split * index(layout_.row.lanes, "row_lanes"), stretches,
                  index(layout_.splits * layout_.row.lanes, "stretch_step"), take_stretches, uniform);
    builder_.when(all_lanes_.are_several(), [&] { join(tallies); }, {}, uniform);
    tallies.finish(per_row);
  }

  void join(const Tallies& tallies) const {
    if (layout_.splits == 1) return tallies.reduce(all_lanes_);
    Exchange(setting_.parameters, layout_, all_lanes_, block_, tallies).join([] {});
  }

  // All that a short stretch needs is asked for at once.
  void stock_up(const Stretch& stretch) const {
    const auto turns_at_once = [&](Overlap overlap) { return overlap == Overlap::SameTap ? 1 : run_ + 1; };
    for (const Overlap overlap : stretch.overlaps.values | std::views::keys)
      stock(stretch, overlap, lane_, turns_at_once(overlap));
    for (const Overlap overlap : stretch.overlaps.values | std::views::keys)
      builder_.loop("place", lane_ + lanes_ * turns_at_once(overlap), count_of(stretch, overlap), lanes_,
                    [&](Expr place) { stock(stretch, overlap, place, 1); });
  }

  Expr count_of(const Stretch& stretch, Overlap overlap) const {
    return overlap == Overlap::SameTap ? stretch.taps : windows_ + stretch.taps - 1;
  }

  // A value that slides is that of some window at one end of the stretch. Where that window lies beyond the last, a
  // real one has the same value at another tap.
  void stock(const Stretch& stretch, Overlap overlap, Expr first, int turns) const {
    std::vector<Packet> packets;
    for (int turn = 0; turn < turns; ++turn) {
      const Expr place = first + lanes_ * turn;
      const Expr end = overlap == Overlap::LaterTap ? stretch.start + stretch.taps - 1 : stretch.start;
      packets.push_back(overlap == Overlap::SameTap ? at(stretch.line, index(0), stretch.start + place)
                                                    : at(stretch.line, place, end));
      packets.back().exists = place < count_of(stretch, overlap);
    }
    Registers points(setting_, packets, 1);
    const std::vector<int>& ops = stretch.overlaps.values.at(overlap);
    points.evaluate(ops);
    for (const int op : ops)
      for (int turn = 0; turn < turns; ++turn)
        stretch.stocks.at(op).store(first_place(overlap) + first + lanes_ * turn, points.at(op, turn).parts);
  }

  // The thread's run at the tap `first + step`. Places that differ only in a constant are then read once.
  Registers run_at(const Stretch& stretch, Expr first, int step, const Registers& per_row) const {
    std::vector<Packet> packets;
    for (int point = 0; point < run_; ++point)
      packets.push_back(clamped(stretch.line, point, stretch.start + first + step));
    Registers points(setting_, packets, 1, &per_row);
    for (const auto& [overlap, ops] : stretch.overlaps.values) {
      const auto place_of = [&, overlap = overlap](int point) {
        if (overlap == Overlap::SameTap) return first_place(overlap) + first + step;
        const Expr run = first_place(overlap) + lane_ * run_;
        return overlap == Overlap::EarlierTap ? run + first + (point + step)
                                              : run + stretch.taps - first + (point - step - 1);
      };
      for (const int op : ops) {
        std::vector<Number> values;
        for (int point = 0; point < run_; ++point)
          values.push_back({program_.ops[op].dtype, stretch.stocks.at(op).load(place_of(point))});
        points.set(op, std::move(values));
      }
    }
    return points;
  }

  Expr is_unmasked(const Stretch& stretch) const {
    const Expr last_tap = stretch.start + stretch.taps - 1;
    const std::vector packets{at(stretch.line, index(0), stretch.start), at(stretch.line, index(0), last_tap),
                              at(stretch.line, windows_ - 1, stretch.start), at(stretch.line, windows_ - 1, last_tap)};
    Registers corners(setting_, packets, 1);
    corners.evaluate(stretch.overlaps.convex_masks);
    Expr all = builder_.truth(true);
    for (const int mask : stretch.overlaps.convex_masks)
      for (const Number& holds : corners.all(mask)) all = all & holds.real();
    return all;
  }

  // Only stretches at an edge test their masks, in a small loop.
  void add_up(const Stretch& stretch, const RowPass& pass, const Tallies& tallies, const Registers& per_row) const {
    const auto add = [&](Expr first, int step, std::span<const int> known_masks) {
      Registers points = run_at(stretch, first, step, per_row);
      for (const int mask : known_masks)
        points.set(mask, std::vector(run_, Number{DType::Bool, {builder_.truth(true)}}));
      points.evaluate(pass.inputs);
      tallies.add(points);
    };
    const int together = layout_.row.packets;
    const auto add_unmasked = [&] {
      const Expr whole = stretch.taps & -together;
      builder_.loop("tap", index(0), whole, index(together), [&](Expr first) {
        for (int step = 0; step < together; ++step) add(first, step, stretch.overlaps.convex_masks);
      });
      const auto add_tail = [&](Expr first) {
        for (int step = 0; step < together - 1; ++step) {
          if (step > 0) builder_.break_if(first + step >= stretch.taps);
          add(first, step, stretch.overlaps.convex_masks);
        }
      };
      builder_.loop("tap", whole, stretch.taps, index(together), add_tail, {.may_break = true});
    };
    builder_.when(is_unmasked(stretch), add_unmasked,
                  [&] { builder_.loop("tap", index(0), stretch.taps, index(1), [&](Expr tap) { add(tap, 0, {}); }); });
  }

  // Through shared memory, so that neighbouring lanes store neighbours.
  void store(Registers& per_row) const {
    std::vector<Packet> packets;
    for (int point = 0; point < run_; ++point) {
      packets.push_back(at(line_, lane_ + lanes_ * point, {}));
      packets.back().exists = line_.exists & (lane_ + lanes_ * point < windows_);
    }
    for (const TileStore& store : program_.stores) per_row.evaluate({&store.value, 1});
    const Expr piece = group_ * index(layout_.grid.chunk());
    for (const TileStore& store : program_.stores) {
      int offset = 0;
      const StateArray stock = stock_for(store.value, layout_.most_threads * run_, offset);
      for (int point = 0; point < run_; ++point)
        stock.store(piece + lane_ * run_ + point, per_row.at(store.value, point).parts);
      std::vector<Number> values;
      for (int point = 0; point < run_; ++point)
        values.push_back({program_.ops[store.value].dtype, stock.load(piece + lane_ + lanes_ * point)});
      Registers points(setting_, packets, 1);
      points.set(store.value, std::move(values));
      points.store({&store, 1}, builder_.truth(true));
    }
  }

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  const KernelLayout& layout_;
  Lanes& all_lanes_;
  Block block_;
  Size window_ = program_.axes.back().index;
  Size tap_ = program_.indices_with(Role::Row).back();
  int run_ = layout_.grid.width;
  Expr lanes_ = index(layout_.grid.lanes, "lanes");
  Expr lane_ = (all_lanes_.thread() & (lanes_ - 1)).named("lane");
  // Each group of lanes has a piece, or all have the same one, as lanes of the row.
  Expr group_ = (all_lanes_.thread() >> index(layout_.grid.log2_lanes, "log2_lanes")).named("group");
  Expr row_lane_ = group_ & index(layout_.row.lanes - 1);
  Packet line_;           // it exists in the group that stores the piece. One beyond the last piece repeats that
  Expr first_, windows_;  // of the piece
};

}  // namespace

void write_windows(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Block block) {
  WindowWriter(setting, layout, lanes, block).write();
}

}  // namespace ingot::codegen::cuda
