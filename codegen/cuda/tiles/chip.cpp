#include "codegen/cuda/tiles/chip.h"

#include <algorithm>
#include <ranges>

#include "ir/index_map.h"

namespace ingot::codegen::cuda {
namespace {

using scalar::Code;
using Stay = SharedLayout::Stay;

DType shared_dtype(DType dtype) { return dtype == DType::Bool ? DType::U8 : held_dtype(dtype); }

Expr exchange(const char* function, Expr x, Expr lane, int lanes) {
  Builder& builder = x.builder();
  const std::vector arguments{builder.integer(0xFFFFFFFF, DType::U32), x, convert(lane, DType::I32),
                              builder.integer(lanes, DType::I32)};
  return builder.call(function, arguments, x.dtype());
}

}  // namespace

Chip::Chip(KernelParameters& parameters, scalar::Module& module, const Geometry& geometry, Size block, SharedPlan& plan,
           bool is_rehearsal)
    : parameters_(parameters),
      module_(module),
      geometry_(geometry),
      block_(std::move(block)),
      plan_(plan),
      is_rehearsal_(is_rehearsal),
      lowering_{builder(), parameters.index_dtype(), [this](const Atom& atom) { return leaf(atom); },
                [this](const Size& size) { return parameters_.size(size); },
                [this](Expr index, const Size& extent) { return parameters_.quotient(index, extent); }} {}

Expr Chip::leaf(const Atom& atom) {
  const auto built_in = [&](const char* name) {
    return convert(builder().symbol(name, {DType::U32}), parameters_.index_dtype());
  };
  if (bound_.contains(atom.name)) return bound_.at(atom.name);
  if (atom.name == block_.atom()->name)
    return parameters_.in_direction(built_in("blockIdx.x"), TileAxis{block_}.extent()).named(atom.name);
  const Expr thread = built_in("threadIdx.x").named("thread");
  if (atom.name == "thread" || geometry_.lanes == 1 || geometry_.members == 1) return thread;
  const bool is_fastest = (atom.name == "member") == geometry_.members_are_fastest;
  const Expr fastest = parameters_.size(geometry_.members_are_fastest ? geometry_.members : geometry_.lanes);
  return divide_nonnegative(is_fastest ? Code::Remainder : Code::Divide, thread, fastest).named(atom.name);
}

// With the constant last, where an access can take it for free.
Expr Chip::size(const Size& size) {
  const int64_t constant = size.varies() ? constant_term(size) : 0;
  Expr& base = sizes_[size - constant];
  if (!base) base = lowering_(size - constant);
  return constant < 0 ? base - parameters_.size(-constant) : base + parameters_.size(constant);
}

Expr Chip::holds(const Size& nonnegative) {
  Expr& known = conditions_[nonnegative];
  if (!known) known = nonnegative.bounds().high < 0 ? builder().truth(false) : lowering_.is_nonnegative(nonnegative);
  return known;
}

Size Chip::bind(Expr value, int64_t extent) {
  const std::string name = text("found{}", bound_.size());
  bound_[name] = convert(value, parameters_.index_dtype());
  return Size::index(name, extent);
}

void Chip::loop(int64_t trips, const std::function<void(const Size&)>& body) {
  const auto outside = std::pair(sizes_, conditions_);
  builder().loop("trip", size(0), size(trips), size(1), [&](Expr trip) { body(bind(trip, trips)); },
                 {.is_uniform = true});
  std::tie(sizes_, conditions_) = outside;
}

void Chip::repeat(const Size& trip, const std::function<void()>& body) {
  const int start = clock_;
  const Expr trips = parameters_.size(TileAxis{trip}.extent(), "trips");
  const auto outside = std::pair(sizes_, conditions_);
  builder().loop("trip", parameters_.size(0), trips, parameters_.size(1),
                 [&](Expr number) {
                   bound_[trip.atom()->name] = number;
                   body();
                 },
                 {.is_uniform = true});
  std::tie(sizes_, conditions_) = outside;
  // What one trip reads of an earlier tile, the next reads again.
  for (SharedUse& use : plan_.uses | std::views::values)
    if (is_rehearsal_ && use.first <= start && use.last > start) use.last = clock_;
}

Cell Chip::cell_of(const Tile& tile, const Spot& spot) const {
  return {spot.member.value_or(geometry_.member()), flatten(spot.index, tile.shape), spot.exists};
}

const Tile& Chip::keep(Tile tile, int64_t period) {
  Kept& kept = tiles_[tile.name];
  kept.tile = std::move(tile);
  std::vector<Cell> cells;
  for (const Spot& spot : kept.tile.spots) {
    cells.push_back(cell_of(kept.tile, spot));
    if (!spot.member) kept.by_position.emplace(cells.back().position, cells.size() - 1);
    if (is_replicated(spot, geometry_)) cells.back().guard = -geometry_.lane();
  }
  if (is_rehearsal_) {
    const DType dtype = kept.tile.values[0].dtype;
    SharedUse& use = plan_.uses[kept.tile.name] = {byte_size(shared_dtype(dtype)), part_count(dtype),
                                                   *product(kept.tile.shape).constant()};
    if (period > 1) use.periods.push_back(period);
    if (kept.tile.shape.size() > 1 && kept.tile.shape.back() != 1)
      use.periods.push_back(*kept.tile.shape.back().constant());
    use.writes = std::move(cells);
    use.first = use.last = ++clock_;
  } else if (plan_.layouts.contains(kept.tile.name)) {
    share(kept, cells);
  }
  return kept.tile;
}

Runs Chip::shared_runs(const Kept& kept, const std::vector<Cell>& cells) const {
  const SharedLayout& layout = plan_.layouts.at(kept.tile.name);
  const SharedUse& use = plan_.uses.at(kept.tile.name);
  std::vector<Access> accesses;
  accesses.reserve(cells.size());
  for (const Cell& cell : cells) accesses.push_back({layout.address(cell), cell.guard});
  return join_accesses(accesses, layout.stay == Stay::RelayedByParts ? 1 : use.parts, widest_access / use.part_bytes);
}

void Chip::share(Kept& kept, const std::vector<Cell>& cells) {
  const SharedLayout& layout = plan_.layouts.at(kept.tile.name);
  const DType dtype = kept.tile.values[0].dtype;
  const DType element = shared_dtype(dtype);
  kept.array = builder().pooled_array(kept.tile.name, element, layout.bytes / byte_size(element), layout.offset,
                                      {.is_shared = true});
  const SharedUse& use = plan_.uses.at(kept.tile.name);
  const int at_once = layout.stay == Stay::RelayedByParts ? 1 : part_count(dtype);
  for (int first = 0; first < part_count(dtype); first += at_once) {
    std::vector<Expr> parts;
    for (const Number& value : kept.tile.values)
      for (int part = first; part < first + at_once; ++part) parts.push_back(convert(value.parts[part], element));
    if (layout.stay == Stay::Resident) return store(kept.array, shared_runs(kept, cells), parts);
    parts = relay(kept, cells, parts);
    for (size_t i = 0; i < parts.size(); ++i) {
      Number& value =
          kept.relayed.try_emplace(use.reads[i / at_once], Number{dtype, std::vector<Expr>(part_count(dtype))})
              .first->second;
      value.parts[first + i % at_once] = convert(parts[i], held_dtype(dtype));
    }
  }
}

// From the parts at these cells to those at all that are read.
std::vector<Expr> Chip::relay(const Kept& kept, const std::vector<Cell>& cells, const std::vector<Expr>& parts) {
  const SharedUse& use = plan_.uses.at(kept.tile.name);
  const int64_t window = plan_.layouts.at(kept.tile.name).window;
  std::vector<Expr> received;
  for (int64_t first = 0; first < use.count; first += window) {
    store(kept.array, shared_runs(kept, in_window(cells, first, window, use.count)), parts);
    // Should the reads turn out to be dead, this still parts the writes from the next ones to the same place.
    builder().barrier();
    const std::vector<Cell> reads = in_window(use.reads, first, window, use.count);
    std::vector<Expr> latest = load(kept.array, shared_runs(kept, reads), {});
    for (size_t i = 0; i < received.size(); ++i) latest[i] = select(holds(reads[i].position), latest[i], received[i]);
    received = std::move(latest);
  }
  return received;
}

Numbers Chip::fetch(const Kept& kept, const std::vector<Cell>& cells) {
  const DType dtype = kept.tile.values[0].dtype;
  Numbers values(cells.size(), {dtype});
  if (is_rehearsal_) {
    SharedUse& use = plan_.uses.at(kept.tile.name);
    use.reads.insert(use.reads.end(), cells.begin(), cells.end());
    use.last = ++clock_;
    for (const Size& size : {cells[0].position, cells[0].guard}) {
      substitute(size, [&](const Atom& atom) {
        use.has_late_reads |= bound_.contains(atom.name);
        return std::nullopt;
      });
    }
    // Not constants, which would be folded.
    std::ranges::fill(values,
                      Number{dtype, std::vector(part_count(dtype), builder().symbol("unknown", {held_dtype(dtype)}))});
  } else if (plan_.layouts.at(kept.tile.name).stay != Stay::Resident) {
    for (size_t i = 0; i < cells.size(); ++i) values[i] = kept.relayed.at(cells[i]);
  } else {
    const std::vector<Expr> parts = load(kept.array, shared_runs(kept, cells), {});
    for (size_t i = 0; i < parts.size(); ++i)
      values[i / part_count(dtype)].parts.push_back(convert(parts[i], held_dtype(dtype)));
  }
  return values;
}

Numbers Chip::read(const Tile& tile, const Spots& spots) {
  const Kept& kept = tiles_.at(tile.name);
  Numbers values(spots.size());
  std::map<Cell, size_t> numbers;  // among the foreign cells
  std::vector<Cell> foreign;
  std::vector<std::pair<size_t, size_t>> wanted;
  for (size_t i = 0; i < spots.size(); ++i) {
    const Cell cell = cell_of(tile, spots[i]);
    const auto own = spots[i].member ? kept.by_position.end() : kept.by_position.find(cell.position);
    const auto is_held = [&](const Size& exists) {
      return exists == 0 || exists == cell.guard || provably_nonnegative(exists - cell.guard);
    };
    if (cell.guard.bounds().high < 0) {
      values[i] = make_constant(builder(), Integer{0}, tile.values[0].dtype);
    } else if (own != kept.by_position.end() && is_held(tile.spots[own->second].exists)) {
      values[i] = tile.values[own->second];
    } else {
      if (numbers.try_emplace(cell, foreign.size()).second) foreign.push_back(cell);
      wanted.emplace_back(i, numbers.at(cell));
    }
  }
  if (foreign.empty()) return values;
  const Numbers fetched = fetch(kept, foreign);
  for (const auto& [spot, cell] : wanted) values[spot] = fetched[cell];
  return values;
}

std::vector<Expr> Chip::load(Expr pointer, const Runs& runs, scalar::Flags flags) {
  std::vector<std::vector<Expr>> loaded;
  for (const auto& [start, guard, width] : runs.runs) {
    const Expr exists = holds(guard);
    loaded.push_back(exists.constant() == 0 ? std::vector(width, builder().integer(0, pointer.dtype()))
                                            : builder().load_lanes(pointer, size(start), width, exists, flags));
  }
  std::vector<Expr> parts;
  parts.reserve(runs.lanes.size());
  for (const auto& [run, position] : runs.lanes) parts.push_back(loaded[run][position]);
  return parts;
}

void Chip::store(Expr pointer, const Runs& runs, const std::vector<Expr>& parts) {
  std::vector<std::vector<Expr>> stored;
  std::vector<Expr> starts;
  std::map<Size, std::vector<size_t>> by_guard;
  for (const auto& [start, guard, width] : runs.runs) {
    by_guard[guard].push_back(stored.size());
    stored.emplace_back(width);
    starts.push_back(size(start));
  }
  for (size_t i = 0; i < parts.size(); ++i) stored[runs.lanes[i].run][runs.lanes[i].position] = parts[i];
  for (const auto& [guard, numbers] : by_guard) {
    builder().when(holds(guard), [&] {
      for (const size_t run : numbers) builder().store(pointer, starts[run], stored[run]);
    });
  }
}

Expr Chip::table(const std::string& name, DType dtype, const std::vector<std::complex<double>>& numbers) {
  const DType element = real_dtype(dtype);
  scalar::Global wanted{
      .name = name, .kind = scalar::Global::Kind::Table, .c_type = element == DType::F32 ? "float" : "double"};
  for (const std::complex<double>& number : numbers)
    wanted.numbers.insert(wanted.numbers.end(), {number.real(), number.imag()});
  const auto known = std::ranges::find_if(module_.globals, [&](const scalar::Global& global) {
    return global.name.starts_with(name) && global.c_type == wanted.c_type && global.numbers == wanted.numbers;
  });
  return builder().symbol(known != module_.globals.end() ? known->name : module_.add_global(std::move(wanted)).symbol,
                          scalar::Type::pointer(element, true));
}

Number Chip::shuffle(Number x, Expr lane) {
  for (Expr& part : x.parts) part = exchange("__shfl_sync", part, lane, geometry_.lanes);
  return x;
}

Expr Chip::greatest(Expr word) {
  if (geometry_.lanes == warp_size && word.dtype() == DType::U32) return builder().call("warp_max", {word}, DType::U32);
  for (int distance = 1; distance < geometry_.lanes; distance *= 2)
    word = maximum(word, exchange("__shfl_xor_sync", word, builder().integer(distance, DType::I32), geometry_.lanes));
  return word;
}

}  // namespace ingot::codegen::cuda
