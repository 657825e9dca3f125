#include "codegen/cuda/trips.h"

#include <algorithm>

#include "codegen/cuda/carried.h"
#include "codegen/cuda/tuning.h"

namespace ingot::codegen::cuda {
namespace {

// Number j of lane i becomes number i of lane j, among as many lanes as there are numbers.
std::vector<Number> transposed(std::vector<Number> numbers, Expr lane) {
  for (int bit = 1; bit < std::ssize(numbers); bit *= 2) {
    const Expr is_upper = not_equal(lane & bit, 0);
    for (int low = 0; low < std::ssize(numbers); ++low) {
      if ((low & bit) != 0) continue;
      State& first = numbers[low].parts;
      State& second = numbers[low + bit].parts;
      const State other = shuffle("__shfl_xor_sync", select(is_upper, first, second), lane.builder().integer(bit));
      first = select(is_upper, other, first);
      second = select(is_upper, second, other);
    }
  }
  return numbers;
}

class TripWriter {
 public:
  TripWriter(const Registers::Setting& setting, const Packet& point, Expr position)
      : setting_(setting), point_(point), position_(position) {
    for (int number = 0; number < std::ssize(program_.ops); ++number) {
      const TileOp& op = program_.ops[number];
      if (op.kind == TileOp::Kind::Load && op.operands.empty() && depends_on(op.index[0], program_.trip))
        moving_loads_.push_back(number);
    }
  }

  void write() {
    Registers outside(setting_, {point_}, 1);
    for (const TileStore& store : program_.stores) {
      const std::optional<int> carry = program_.carry_of(store);
      (carry ? at_the_end_ : in_each_trip_).push_back(store);
      if (!carry) continue;
      outside.evaluate(program_.ops[*carry].operands);
      carries_.try_emplace(*carry, builder_, outside.all(program_.ops[*carry].operands[0]));
    }
    const int batch = trips_in_a_batch();
    const Size in_batches = floor_divide(trips_, batch) * batch;
    write_loop(0, in_batches, batch);
    if (in_batches != trips_) write_loop(in_batches, trips_, 1);
    for (const TileStore& store : at_the_end_) outside.set(store.value, carried_by(store).get());
    outside.store(at_the_end_, builder_.truth(true));
  }

 private:
  // An op's value in an earlier trip of a batch.
  struct Source {
    int trip, op;
  };

  const Carried& carried_by(const TileStore& store) const { return carries_.at(*program_.carry_of(store)); }

  // The last access to the element that a load reads in this trip.
  std::optional<Source> source_in_batch(int number, int trip) const {
    const TileOp& load = program_.ops[number];
    for (int lag = 1; lag <= trip && load.guard == 0; ++lag) {
      const auto meets = [&](const auto& access) {
        return access.buffer == load.buffer && access.guard == 0 &&
               substitute(access.index[0], Index{program_.trip}, Index{program_.trip - lag}) == load.index[0];
      };
      for (const TileStore& store : in_each_trip_)
        if (meets(store)) return Source{trip - lag, store.value};
      for (const int other : moving_loads_)
        if (meets(program_.ops[other])) return Source{trip - lag, other};
    }
    return std::nullopt;
  }

  bool runs_along_trips(const Size& offset) const {
    const Size step = stride_along(offset, program_.trip).value_or(0);
    return program_.axes.size() == 1 && depends_on(offset, program_.axes[0].index) && (step == 1 || step == -1);
  }

  bool is_turned(const Size& offset, int batch) const {
    return batch >= few_points && batch <= most_trips && batch == floor_power(batch) && runs_along_trips(offset);
  }

  int trips_in_a_batch() const {
    constexpr int bytes_in_flight = 128;
    int bytes = 0;
    for (const int load : moving_loads_)
      if (!source_in_batch(load, most_trips - 1)) bytes += byte_size(program_.ops[load].dtype);
    for (const TileStore& store : in_each_trip_)
      if (runs_along_trips(store.index[0])) bytes = std::max(bytes, byte_size(program_.ops[store.value].dtype));
    if (bytes == 0 && moving_loads_.empty()) return 1;
    const int wanted = floor_power(bytes_in_flight / std::max(bytes, 1));
    const int batch = std::min({wanted, most_trips, affordable_points(program_)});
    // The builder would write out a loop of one batch, and let what follows reuse its loads of what it overwrote.
    const std::optional<int64_t> known = trips_.constant();
    return known && *known > 0 && *known < int64_t{2} * batch ? static_cast<int>(*known) : batch;
  }

  void write_loop(const Size& begin, const Size& end, int batch) {
    KernelParameters& parameters = setting_.parameters;
    builder_.loop("trip", parameters.size(begin), parameters.size(end, end == trips_ ? "trips" : "batched_trips"),
                  parameters.size(batch), [&](Expr first) { write_batch(first, batch); });
  }

  void write_batch(Expr first, int batch) {
    std::vector<Registers> trips;
    for (int trip = 0; trip < batch; ++trip) {
      Packet packet = point_;
      packet.coordinates[program_.trip] = first + trip;
      trips.emplace_back(setting_, std::vector{packet}, 1);
    }
    load(trips, first);
    for (int trip = 0; trip < batch; ++trip) {
      Registers& own = trips[trip];
      for (const auto& [op, carried] : carries_) own.set(op, carried.get());
      for (const int load : moving_loads_)
        if (const std::optional<Source> source = source_in_batch(load, trip))
          own.set(load, as_stored(trips[source->trip].all(source->op)));
      for (const TileStore& store : program_.stores) own.evaluate({&store.value, 1});
      for (const TileStore& store : at_the_end_) carried_by(store).set(own.all(store.value));
    }
    store(trips, first);
  }

  Expr lane_among(int batch) const { return position_ & (batch - 1); }

  // This lane's trip, at the points of its neighbours.
  Registers turned(Expr first, int batch) const {
    const TileAxis& axis = program_.axes[0];
    std::vector<Packet> packets;
    for (int neighbour = 0; neighbour < batch; ++neighbour) {
      const Expr place = position_ - lane_among(batch) + neighbour;
      packets.push_back({{{axis.index, place}, {program_.trip, first + lane_among(batch)}},
                         place < setting_.parameters.size(axis.extent(), "grid_size")});
    }
    return {setting_, std::move(packets), 1};
  }

  void load(std::span<Registers> trips, Expr first) const {
    const auto batch = static_cast<int>(trips.size());
    std::vector<int> direct;
    std::vector<int> across;
    for (const int load : moving_loads_)
      (is_turned(program_.ops[load].index[0], batch) && !source_in_batch(load, batch - 1) ? across : direct)
          .push_back(load);
    for (int trip = 0; trip < batch; ++trip) {
      std::vector<int> own = direct;
      std::erase_if(own, [&](int load) { return source_in_batch(load, trip).has_value(); });
      trips[trip].evaluate(own);
    }
    if (across.empty()) return;
    Registers neighbours = turned(first, batch);
    neighbours.evaluate(across);
    for (const int load : across) {
      const std::vector<Number> own = transposed(neighbours.all(load), lane_among(batch));
      for (int trip = 0; trip < batch; ++trip) trips[trip].set(load, {own[trip]});
    }
  }

  // Stores that share a sector are far quicker if they follow each other at once.
  void store(std::span<Registers> trips, Expr first) const {
    const auto batch = static_cast<int>(trips.size());
    std::vector<TileStore> direct;
    bool hands_over = false;
    for (const TileStore& store : in_each_trip_) {
      const bool is_alone = std::ranges::count(in_each_trip_, store.buffer, &TileStore::buffer) == 1;
      const bool turns = is_turned(store.index[0], batch);
      hands_over |= turns && program_.loads(store.buffer);
      if (!turns || !is_alone) {
        direct.push_back(store);
        continue;
      }
      std::vector<Number> own;
      for (const Registers& trip : trips) own.push_back(trip.at(store.value, 0));
      Registers neighbours = turned(first, batch);
      neighbours.set(store.value, transposed(std::move(own), lane_among(batch)));
      neighbours.store({&store, 1}, builder_.truth(true));
    }
    for (Registers& trip : trips) trip.store(direct, builder_.truth(true));
    // One lane's store is another's next load.
    if (hands_over) builder_.barrier();
  }

  static constexpr int most_trips = 16;

  const Registers::Setting& setting_;
  const Packet& point_;
  Expr position_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  Size trips_ = TileAxis{program_.trip}.extent();
  std::vector<int> moving_loads_;  // from trip to trip
  std::map<int, Carried> carries_;
  std::vector<TileStore> in_each_trip_, at_the_end_;
};

}  // namespace

void write_trips(const Registers::Setting& setting, const Packet& point, Expr position) {
  TripWriter(setting, point, position).write();
}

}  // namespace ingot::codegen::cuda
