#include "codegen/cuda/chunks.h"

#include <algorithm>
#include <bit>

#include "codegen/cuda/crossing.h"
#include "codegen/lower/addressing.h"
#include "codegen/lower/arithmetic.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

}  // namespace

Packet Chunks::origin() const {
  const Expr always = setting_.parameters.builder().truth(true);
  return {{}, always, layout_.clamps ? always : Expr()};
}

void Chunks::locate(Packet& packet, Role role, Expr position, bool is_known_to_exist) const {
  if (first_line_) return locate_from_line(packet, position);
  const bool is_row = role == Role::Row;
  const Spread& spread = is_row ? layout_.row : layout_.grid;
  const Size extent = program_.extent(role);
  const bool has_whole_chunks =
      extent != 0 && remainder(extent, spread.chunk()) == 0 && !(is_row && layout_.is_in_parts);
  if (!is_known_to_exist && !has_whole_chunks) {
    const Expr is_within = position < index(extent, is_row ? "row_size" : "grid_size");
    packet.exists = packet.exists & is_within;
    if (layout_.clamps && is_row) packet.is_within_row = is_within;
    if (layout_.clamps) position = minimum(position, index(extent - spread.width, is_row ? "last_j" : "last_i"));
  }
  const std::vector<TileAxis> axes = program_.axes_with(role);
  const std::vector<Expr> coordinates = coordinates_at(position, axes, setting_.parameters);
  for (size_t axis = 0; axis < axes.size(); ++axis) packet.coordinates[axes[axis].index] = coordinates[axis];
}

void Chunks::locate_from_line(Packet& packet, Expr position) const {
  const std::span<const TileAxis> axes = program_.axes;
  const Expr length = index(axes.back().extent());
  const Expr lines = setting_.parameters.quotient(position, axes.back().extent());
  packet.exists = lines < index(program_.extent_before_last(), "lines") - first_line_;
  std::vector<Expr> coordinates = coordinates_at(first_line_ + lines, axes.first(axes.size() - 1), setting_.parameters);
  coordinates.push_back(position - lines * length);
  for (size_t axis = 0; axis < axes.size(); ++axis) packet.coordinates[axes[axis].index] = coordinates[axis];
}

// Any line a little before the chunk does, so a rough quotient saves a division in 64 bits. It falls short by less than
// the room above the largest narrow index.
void Chunks::start_from_line(Expr grid_chunk, Expr step) {
  constexpr double short_of_one = 1 - 0x1p-20;
  const Expr length = index(program_.axes.back().extent());
  const Expr start = convert(grid_chunk, DType::I64) * convert(step, DType::I64);
  const Expr reciprocal = prelude_call("rough_reciprocal", {convert(length, DType::F32)}, DType::F32);
  first_line_ = convert(convert(start, DType::F32) * reciprocal * short_of_one, DType::I32).named("first_line");
  grid_start_ = convert(start - convert(first_line_, DType::I64) * convert(length, DType::I64), DType::I32);
}

void Chunks::enter(Expr grid_chunk) {
  const Expr step = index(layout_.grid.chunk(), "grid_step");
  if (setting_.widens_offsets && layout_.passes.empty())
    start_from_line(grid_chunk, step);
  else
    grid_start_ = grid_chunk * step;
  if (layout_.is_folded()) return enter_fold();
  grid_packets_ = packets_of(Role::Grid, grid_start_, origin());
}

void Chunks::enter_fold() {
  const Size length = program_.extent_after_row();
  const Expr position = grid_start_ + lanes_.thread() * layout_.grid.width;
  const auto [line, column] = setting_.parameters.digits(position, length);
  row_lane_ = (line & index(layout_.row.lanes - 1)).named("row_lane");
  grid_packets_ = {origin()};
  const Expr first = (line >> index(layout_.row.log2_lanes, "log2_row_lanes")) * index(length);
  locate(grid_packets_[0], Role::Grid, (first + column).named("i"));
}

std::vector<Packet> Chunks::packets_of(Role role, Expr start, const Packet& outer) const {
  return packets_of(role, start, outer, (role == Role::Row ? layout_.row : layout_.grid).whole_packets);
}

std::vector<Packet> Chunks::packets_of(Role role, Expr start, const Packet& outer, int whole_packets) const {
  const bool is_row = role == Role::Row;
  const Spread& spread = is_row ? layout_.row : layout_.grid;
  const Expr lanes = index(spread.lanes, is_row ? "row_lanes" : "grid_lanes");
  const Expr first = start + (is_row ? row_lane_ : lanes_.grid_lane()) *
                                 (spread.has_runs ? spread.packets * spread.width : spread.width);
  const Expr step = spread.has_runs ? index(1) : lanes;
  std::vector<Packet> packets(spread.packets, outer);
  for (int number = 0; number < spread.packets; ++number)
    locate(packets[number], role, (first + step * (number * spread.width)).named(is_row ? "j" : "i"),
           number < whole_packets);
  return packets;
}

// It counts chunks, since a step by all splits' points could overflow.
void Chunks::for_each_of_row(Expr split, bool is_backwards, const std::function<void(Expr start)>& body) const {
  const Size count = (layout_.has_tail ? floor_divide : ceil_divide)(program_.extent(Role::Row), layout_.row.chunk());
  const Expr chunks = index(count, "row_chunks");
  const auto visit = [&](Expr chunk) {
    body(((is_backwards ? chunks - 1 - chunk : chunk) * index(layout_.row.chunk(), "row_step")).named("start"));
  };
  if (layout_.splits_in_round == max(count, 1))
    return split.builder().when(chunks > 0, [&] { visit(split); }, {}, {.is_uniform = true});
  split.builder().loop("row_chunk", split, chunks, index(layout_.splits_in_round, "splits"), visit,
                       {.is_uniform = true});
}

void Chunks::take_chunk(Expr start, const Registers& per_row, const TakeChunk& take) const {
  const auto take_with = [&](int whole_packets) {
    Registers points(setting_, packets_of(Role::Row, start, grid_packets_[0], whole_packets),
                     layout_.grid.width * layout_.row.width, &per_row);
    take(points, start);
  };
  const auto take_tested = [&] { take_with(layout_.row.whole_packets); };
  const Size row = program_.extent(Role::Row);
  if (!layout_.peels || remainder(row, layout_.row.chunk()) == 0) return take_tested();
  start.builder().when(start <= index(row - layout_.row.chunk(), "last_whole_start"),
                       [&] { take_with(layout_.row.packets); }, take_tested, {.is_uniform = true});
}

// The last split takes it, since no other has fewer chunks.
void Chunks::for_each_of_tail(Expr split, const Registers& per_row, const TakeChunk& take) const {
  const Size row = program_.extent(Role::Row);
  const Size rest = remainder(row, layout_.row.chunk());
  if (!layout_.has_tail || rest == 0) return;
  const auto visit = [&](Expr start) {
    Packet packet = grid_packets_[0];
    locate(packet, Role::Row, (start + lanes_.row_lane()).named("j"));
    Registers points(setting_, {packet}, layout_.grid.width, &per_row);
    take(points, start);
  };
  const Expr end = index(row, "row_size");
  const Expr is_last = equal(split, index(layout_.splits_in_round, "splits") - 1);
  split.builder().loop("start", select(is_last, index(row - rest, "tail"), end), end,
                       index(layout_.row.lanes, "row_lanes"), visit, {.is_uniform = true});
}

void Chunks::for_all_of_row(const Registers& per_row, const TakeChunk& take) const {
  for_each_of_row(index(0), false, [&](Expr start) { take_chunk(start, per_row, take); });
  for_each_of_tail(index(0), per_row, take);
}

Registers Chunks::along(Expr start, const Registers& per_row) const {
  return {setting_, packets_of(Role::Row, start, grid_packets_[0]), layout_.grid.width * layout_.row.width, &per_row};
}

Registers Chunks::across(Expr start) const {
  std::vector<Packet> packets(points(), origin());
  for (int point = 0; point < points(); ++point) {
    const auto [grid, row] = place_of(point, Deal::Across);
    locate(packets[point], Role::Grid, grid_start_ + grid);
    locate(packets[point], Role::Row, start + row);
  }
  return {setting_, packets, 1};
}

void Chunks::load(Registers& along, Expr start) { evaluate(along, start, independent_loads_for_each_point(program_)); }

void Chunks::prefetch(Expr start, const Registers& per_row) const {
  for (const int op : independent_loads_for_each_point(program_)) {
    const bool is_across = layout_.crosses && std::ranges::count(loads_across(program_), op) > 0;
    (is_across ? across(start) : along(start, per_row))
        .for_each_access(program_.ops[op], [&](const Registers::Access& access) {
          start.builder().call("prefetch_if", {access.guard, access.pointer, access.offset});
        });
  }
}

void Chunks::evaluate(Registers& along, Expr start, const std::vector<int>& ops) {
  if (layout_.crosses) {
    const std::vector<bool> is_missing = along.missing_for(ops);
    std::vector<int> loads = loads_across(program_);
    std::erase_if(loads, [&](int op) { return !is_missing[op]; });
    Registers crossed = across(start);
    crossed.evaluate(loads);
    for (const int op : loads) redeal(op, crossed, along, Deal::Along);
  }
  along.evaluate(ops);
}

void Chunks::store(Registers& along, Expr start, std::span<const TileStore> stores) {
  const Expr always = start.builder().truth(true);
  if (!layout_.crosses && !layout_.stores_in_step) return along.store(stores, always);
  std::vector<int> values;
  std::vector<TileStore> straight;
  std::vector<TileStore> turned;
  for (const TileStore& store : stores) {
    values.push_back(store.value);
    (layout_.crosses && goes_across(program_, store) ? turned : straight).push_back(store);
  }
  evaluate(along, start, values);
  if (layout_.stores_in_step && !stores.empty()) start.builder().barrier();
  along.store(straight, always);
  if (turned.empty()) return;
  Registers crossed = across(start);
  for (const TileStore& store : turned) {
    redeal(store.value, along, crossed, Deal::Across);
    crossed.store({&store, 1}, always);
  }
}

void Chunks::redeal(int op, const Registers& from, Registers& to, Deal to_deal) {
  std::vector<State> states(points());
  for (int point = 0; point < points(); ++point) states[point] = from.at(op, point).parts;
  std::vector<Number> numbers;
  for (const State& state : redeal(states, to_deal == Deal::Along ? Deal::Across : Deal::Along, to_deal))
    numbers.push_back({program_.ops[op].dtype, state});
  to.set(op, numbers);
}

Chunks::Place Chunks::place_of(int point, Deal deal) const {
  const Spread& row = layout_.row;
  if (deal == Deal::Runs) return {lanes_.grid_lane(), lanes_.row_lane() * points() + point};
  if (deal == Deal::Along)
    return {lanes_.grid_lane(),
            (lanes_.row_lane() + index(row.lanes, "row_lanes") * (point / row.width)) * row.width + point % row.width};
  const Expr log2_length = index(row.log2_lanes + std::countr_zero(static_cast<unsigned>(points())), "log2_row_step");
  const auto [grid_step, row_step] = step_across(point);
  return {(lanes_.thread() >> log2_length) + index(grid_step),
          (lanes_.thread() & (index(row.chunk(), "row_step") - 1)) + index(row_step)};
}

// It is the same in all threads, and has no bit in common with their first places. So the host can work it out.
std::pair<Size, Size> Chunks::step_across(int point) const {
  const Size position = point * layout_.most_threads;
  return {floor_divide(position, layout_.row.chunk()), remainder(position, layout_.row.chunk())};
}

// The points lie in the order of the layout. A gap after each round of the banks keeps the other deals apart too.
Expr Chunks::slot_of(int point, Deal deal, DType word) const {
  const int log2_round = std::countr_zero(static_cast<unsigned>(bytes_in_all_banks / byte_size(word)));
  const auto with_gaps = [&](Expr slot) {
    slot = convert(slot, DType::I32);
    return slot + (slot >> log2_round);
  };
  // Where the gaps between a thread's points are known, its slots take no arithmetic.
  if (!layout_.row_is_fastest && deal == Deal::Along) {
    const int step = point * layout_.most_threads;
    return with_gaps(lanes_.thread()) + (step + (step >> log2_round));
  }
  if (layout_.row_is_fastest && deal == Deal::Runs && (1 << log2_round) % points() == 0)
    return with_gaps(lanes_.thread() * points()) + point;
  if (deal == Deal::Across && point > 0) {
    const auto [grid_step, row_step] = step_across(point);
    const Size step = row_step * layout_.grid.lanes + grid_step;
    return slot_of(0, deal, word) + convert(index(step + floor_divide(step, 1 << log2_round)), DType::I32);
  }
  const auto [grid, row] = place_of(point, deal);
  return with_gaps(layout_.row_is_fastest ? grid * index(layout_.row.chunk(), "row_step") + row
                                          : row * index(layout_.grid.lanes, "grid_lanes") + grid);
}

std::vector<State> Chunks::redeal(std::vector<State> states, Deal from, Deal to) {
  const bool has_runs_already = layout_.row.lanes == 1 || layout_.row.packets == 1;
  if (has_runs_already && from != Deal::Across && to != Deal::Across) return states;
  Builder& builder = setting_.parameters.builder();
  const DType dtype = states[0][0].dtype();
  const DType word = word_for(dtype);
  const int slots = layout_.most_threads * points();
  for (size_t part = 0; part < states[0].size(); ++part) {
    Expr& array = shared_[{word, part}];
    if (!array)
      array = builder.array("chunk", word, slots + slots * byte_size(word) / bytes_in_all_banks, {.is_shared = true});
    for (int point = 0; point < points(); ++point)
      builder.store(array, slot_of(point, from, word), {to_bits(states[point][part], word)});
  }
  for (int point = 0; point < points(); ++point)
    for (size_t part = 0; part < states[point].size(); ++part)
      states[point][part] = from_bits(builder.load(shared_.at({word, part}), slot_of(point, to, word)), dtype);
  return states;
}

}  // namespace ingot::codegen::cuda
