#include "codegen/cuda/tiles/geometry.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>

#include "codegen/cuda/tiles/fourier.h"

namespace ingot::codegen::cuda {
namespace {

using Kind = TileOp::Kind;

// These were all found by measurement.
constexpr int usual_threads = 64;
constexpr int most_threads = 1024;
constexpr int most_matrix_lanes = 256;
constexpr int64_t register_file = 1 << 16;
// A thread's share, in 32-bit words: of one matrix, and of all that are needed at once.
constexpr int64_t matrix_words = 48;
constexpr int64_t factored_words = 80;
constexpr int64_t factored_alone_words = 100;  // which needs no shuffle
constexpr int64_t fallback_words = 8;          // for the least code
constexpr int64_t live_words = 144;
constexpr int64_t products_per_thread = 2560;
constexpr int64_t matrix_words_per_block = 12 << 10;
constexpr int64_t words_per_block = 33 << 10;
constexpr int64_t signal_points = 16;
constexpr int64_t products_per_point = 64;
// A block's columns fill a cache line, or as little as a sector if that lets several blocks overlap their phases.
constexpr int line_bytes = 128;
constexpr int sector_bytes = 32;
constexpr int column_threads = 256;

int64_t count_of(const Shape& shape) { return *product(shape).constant(); }
int64_t words_of(DType dtype) { return std::max(byte_size(dtype) / 4, 1); }
int64_t rounded_up(int64_t count, int64_t step) { return (count + step - 1) / step * step; }
int power_above(int64_t count, int64_t share) {
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(rounded_up(count, share) / share)));
}

// What one member takes.
struct Needs {
  int64_t tile_words = 1, live_words = 0, loaded_words = 0, largest_load = 0, products = 0;
  std::vector<Butterflies> passes;
  bool factorises = false, repeats = false;
};

int64_t peak_words(const TileProgram& program) {
  std::map<int, int64_t> live;
  std::map<int, int> last_reads;
  for (int number = 0; number < std::ssize(program.ops); ++number)
    if (program.ops[number].kind == Kind::Element) last_reads[program.ops[number].operands[0]] = number;
  int64_t peak = 0;
  int previous = 0;
  for (int number = 0; number < std::ssize(program.ops); ++number) {
    const TileOp& op = program.ops[number];
    if (!op.makes_tile()) continue;
    std::erase_if(live, [&](const auto& tile) { return last_reads[tile.first] < previous; });
    live[number] = count_of(op.shape) * words_of(op.dtype);
    int64_t sum = 0;
    for (const auto& [tile, words] : live) sum += words;
    peak = std::max(peak, sum);
    previous = number;
  }
  return peak;
}

Needs needs_of(const TileProgram& program) {
  Needs needs{.live_words = peak_words(program), .repeats = program.trip.varies()};
  std::map<int, int64_t> loaded;
  for (const TileOp& op : program.ops) {
    if (op.kind == Kind::Load &&
        std::ranges::any_of(program.axes, [&](const TileAxis& axis) { return depends_on(op.index[0], axis.index); })) {
      std::map<std::string, int64_t> extents;
      substitute(op.index[0], [&](const Atom& atom) {
        const auto is_axis = [&](const TileAxis& axis) { return axis.index.atom()->name == atom.name; };
        const bool is_trip = needs.repeats && program.trip.atom()->name == atom.name;
        if (atom.varies && !is_trip && std::ranges::none_of(program.axes, is_axis))
          extents[atom.name] = atom.bounds.high + 1;
        return std::nullopt;
      });
      int64_t words = words_of(op.dtype);
      for (const auto& [name, extent] : extents) words *= extent;
      loaded[op.buffer] = std::max(loaded[op.buffer], words);
    }
    if (op.domains.empty()) continue;
    const Shape operand = shape_of(op.domains[0]);
    const int64_t flops = is_complex(op.dtype) ? 4 : 1;
    needs.tile_words = std::max(needs.tile_words, count_of(op.shape) * words_of(op.dtype));
    if (op.reduces()) needs.products += count_of(operand) * flops;
    if (op.kind != Kind::Routine) continue;
    if (is_transform(op.op)) {
      std::ranges::copy(passes_of(op), std::back_inserter(needs.passes));
    } else {
      needs.factorises = true;
      needs.products += count_of(op.shape) * *operand.back().constant() * flops;
    }
  }
  for (const auto& [buffer, words] : loaded) {
    needs.loaded_words += words;
    needs.largest_load = std::max(needs.largest_load, words);
  }
  return needs;
}

int lanes_for_matrices(const Needs& needs, bool is_fallback) {
  const int64_t words = std::max(needs.tile_words, needs.largest_load);
  const int64_t factored = words <= factored_alone_words ? factored_alone_words : factored_words;
  const int lanes =
      std::max({power_above(words, is_fallback        ? fallback_words
                                   : needs.factorises ? factored
                                                      : matrix_words),
                power_above(needs.live_words, live_words), power_above(needs.products, products_per_thread)});
  return std::min(lanes, needs.factorises ? warp_size : most_matrix_lanes);
}

// The number that leaves fewest threads idle in the passes, without too many registers for each.
int lanes_for_signals(const Needs& needs, int most_lanes) {
  int64_t usual_points = signal_points;
  for (const Butterflies& pass : needs.passes) usual_points = std::max<int64_t>(usual_points, pass.radix);
  const auto cost = [&](int lanes) {
    double slots = 1;
    int64_t points = std::max(needs.tile_words / 4, needs.products / products_per_point) / lanes;
    for (const auto& [count, radix] : needs.passes) {
      const int64_t held = rounded_up(count, lanes) / lanes * radix;
      const bool is_even = count % lanes == 0;
      slots += static_cast<double>(held * (lanes > 2 * warp_size ? rounded_up(lanes, warp_size) : lanes)) *
               (is_even ? 1 : 1.1);
      points = std::max(points, held);
    }
    return slots * std::max(1.0, static_cast<double>(points) / (1.25 * static_cast<double>(usual_points)));
  };
  int best = 1;
  for (int lanes = 2; lanes <= most_lanes; ++lanes)
    if (cost(lanes) <= cost(best)) best = lanes;
  return best;
}

// The least element size among the tensors whose neighbouring elements belong to neighbouring members, if there are
// any. That axis of the grid then goes last.
std::optional<int> find_columns(TileProgram& program, std::span<const Buffer> buffers) {
  std::vector<std::pair<int, Size>> accesses;
  for (const TileOp& op : program.ops)
    if (op.kind == Kind::Load) accesses.emplace_back(op.buffer, op.index[0]);
  for (const TileStore& store : program.stores) accesses.emplace_back(store.buffer, store.index[0]);
  for (auto axis = program.axes.end(); axis != program.axes.begin();) {
    --axis;
    std::optional<int> bytes;
    for (const auto& [buffer, offset] : accesses) {
      Size own = offset;
      for (const TileAxis& other : program.axes) own = substitute(own, Index{other.index}, Index{0});
      if (own.varies() && stride_along(offset, axis->index) == Size(1))
        bytes = std::min(bytes.value_or(widest_access), byte_size(buffers[buffer].dtype));
    }
    if (!bytes) continue;
    std::rotate(axis, axis + 1, program.axes.end());
    return bytes;
  }
  return std::nullopt;
}

// Near the usual number of threads, in whole warps if possible.
int members_for(int lanes, int threads) {
  const auto waste = [&](int members) {
    const int total = members * lanes;
    return static_cast<double>(rounded_up(total, warp_size)) / total + 0.05 * std::abs(total - threads) / threads;
  };
  int best = std::max(threads / lanes, 1);
  for (int members = best; members * lanes <= 2 * threads; ++members)
    if (waste(members) < waste(best)) best = members;
  return best;
}

// Left alone, the compiler takes either too many registers for a second block to run, or too few to load ahead.
int resident_blocks(const Needs& needs, const Geometry& geometry) {
  constexpr int64_t spare_registers = 32;
  constexpr int64_t matrix_registers = 144;  // at least, since their operands wait in registers too
  const int64_t words =
      (geometry.deals_rows ? needs.live_words : std::max(needs.tile_words, needs.live_words / 2)) / geometry.lanes;
  // A loop also holds what is the same in every trip, such as twiddle factors.
  const int64_t working = needs.repeats ? words * 4 : words * 3 / 2;
  const int64_t registers =
      std::max(working + spare_registers, geometry.deals_rows ? matrix_registers : 2 * spare_registers);
  const int64_t each = registers * rounded_up(geometry.threads(), warp_size);
  return static_cast<int>(
      std::clamp<int64_t>((register_file + each / 3) / each, 1, std::min(16, most_threads / geometry.threads())));
}

int64_t sample_atom(const Geometry& geometry, const Atom& atom, int thread) {
  constexpr int64_t large_size = 1024;
  if (atom.kind == Atom::Kind::Variable) return large_size;
  if (atom.kind == Atom::Kind::Index) {
    const int fastest = geometry.members_are_fastest ? geometry.members : geometry.lanes;
    if (atom.name != "lane" && atom.name != "member") return atom.name == "thread" ? thread : 0;
    return (atom.name == "member") == geometry.members_are_fastest ? thread % fastest : thread / fastest;
  }
  int64_t value = geometry.sample(atom.operands[0], thread);
  for (const Size& operand : std::span(atom.operands).subspan(1)) {
    const int64_t other = geometry.sample(operand, thread);
    if (atom.kind == Atom::Kind::Min) value = std::min(value, other);
    if (atom.kind == Atom::Kind::Max) value = std::max(value, other);
    if (atom.kind == Atom::Kind::Quotient) value /= std::max<int64_t>(other, 1);
    if (atom.kind == Atom::Kind::Remainder) value %= std::max<int64_t>(other, 1);
  }
  return value;
}

}  // namespace

int64_t Geometry::sample(const Size& size, int thread) const {
  uint64_t sum = 0;  // may wrap
  for (const Term& term : size.terms()) {
    auto product = static_cast<uint64_t>(term.coefficient);
    for (const AtomPtr& factor : term.factors) product *= sample_atom(*this, *factor, thread);
    sum += product;
  }
  return static_cast<int64_t>(sum);
}

Geometry choose_geometry(TileProgram& program, std::span<const Buffer> buffers, bool is_fallback) {
  const Needs needs = needs_of(program);
  const std::optional<int> element_bytes = needs.factorises ? std::nullopt : find_columns(program, buffers);
  Geometry geometry{.members_are_fastest = element_bytes.has_value(),
                    .deals_rows = needs.factorises || needs.passes.empty()};
  int columns = line_bytes / element_bytes.value_or(line_bytes);
  while (columns > 1 && columns * needs.tile_words > words_per_block) columns /= 2;
  const int fewer = column_threads / power_above(needs.tile_words, 2 * signal_points);
  const bool takes_fewer = !geometry.deals_rows && fewer < columns && fewer * element_bytes.value_or(0) >= sector_bytes;
  if (takes_fewer) columns = fewer;
  const int most_lanes = (takes_fewer ? column_threads : most_threads) / columns;
  geometry.lanes = geometry.deals_rows ? std::min(lanes_for_matrices(needs, is_fallback), most_lanes)
                                       : lanes_for_signals(needs, most_lanes);

  int& members = geometry.members = members_for(geometry.lanes, usual_threads);
  while (geometry.deals_rows && members * std::max(needs.loaded_words, needs.live_words) > matrix_words_per_block &&
         members > 1 && geometry.threads() > warp_size)
    members /= 2;
  if (element_bytes) members = std::max(power_above(members, 1), columns);
  const int64_t points = program.extent(TileAxis::Role::Grid).bounds().high;
  while (members / 2 >= std::max<int64_t>(points, 1) && (!needs.factorises || geometry.threads() > warp_size))
    members /= 2;
  geometry.resident_blocks = resident_blocks(needs, geometry);
  return geometry;
}

}  // namespace ingot::codegen::cuda
