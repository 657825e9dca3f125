#include "codegen/cuda/tiles/geometry.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "codegen/cuda/tiles/needs.h"

namespace ingot::codegen::cuda {
namespace {

using Kind = TileOp::Kind;

// These were all found by measurement.
constexpr int usual_threads = 64;
// A GPU starts blocks more slowly than it moves less than this for each.
constexpr int64_t least_block_words = 512;
constexpr int most_threads_for_little = 256;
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

int64_t rounded_up(int64_t count, int64_t step) { return (count + step - 1) / step * step; }
int power_above(int64_t count, int64_t share) {
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(rounded_up(count, share) / share)));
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

// Tensors whose neighbouring elements belong to neighbouring members.
struct Columns {
  int element_bytes = widest_access;  // the least
  bool are_misaligned = false;        // their rows are known not to start with a sector of memory
};

// That axis of the grid then goes last.
std::optional<Columns> find_columns(TileProgram& program, std::span<const Buffer> buffers) {
  std::vector<std::pair<int, Size>> accesses;
  for (const TileOp& op : program.ops)
    if (op.kind == Kind::Load) accesses.emplace_back(op.buffer, op.index[0]);
  for (const TileStore& store : program.stores) accesses.emplace_back(store.buffer, store.index[0]);
  for (auto axis = program.axes.end(); axis != program.axes.begin();) {
    --axis;
    std::optional<Columns> columns;
    for (const auto& [buffer, offset] : accesses) {
      Size own = offset;
      for (const TileAxis& other : program.axes) own = substitute(own, Index{other.index}, Index{0});
      if (!own.varies() || stride_along(offset, axis->index) != Size(1)) continue;
      const int bytes = std::min(columns.value_or(Columns()).element_bytes, byte_size(buffers[buffer].dtype));
      columns = {bytes, axis->extent().constant().value_or(0) * bytes % sector_bytes != 0};
    }
    if (!columns) continue;
    std::rotate(axis, axis + 1, program.axes.end());
    return columns;
  }
  return std::nullopt;
}

// How many columns a block takes, and the most threads that it may have for them. Wide rows use memory best, but small
// blocks overlap their phases.
std::pair<int, int> share_columns(const Needs& needs, const Columns& found, bool deals_rows) {
  const auto fitting = [&](int bytes) {
    int columns = bytes / found.element_bytes;
    while (columns > 1 && columns * needs.tile_words > words_per_block) columns /= 2;
    return columns;
  };
  if (deals_rows) return {fitting(line_bytes), most_threads};
  const int lanes = power_above(needs.working_words(), 2 * signal_points);
  // A kernel that holds more than its signal has the registers for only one block of half the most threads.
  const bool holds_more = needs.live_words / 2 > needs.tile_words;
  // A real signal of odd length takes the room and the work of a complex one.
  const int element_bytes = found.element_bytes * (needs.signal_words > needs.tile_words * 3 / 2 ? 2 : 1);
  const int narrowest = found.are_misaligned ? 2 * sector_bytes : sector_bytes;
  const std::array widths{std::pair(most_threads / 4, holds_more ? narrowest : line_bytes),
                          std::pair(most_threads / 2, 2 * narrowest)};
  for (const auto& [threads, least_bytes] : widths) {
    const int columns = std::min(threads / lanes, fitting(2 * line_bytes));
    if (columns * element_bytes >= least_bytes) return {columns, threads};
  }
  return {fitting(line_bytes), most_threads};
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
  const int64_t squeezed = geometry.deals_rows ? each / 3 : each * 2 / 5;  // what one more block may lack
  return static_cast<int>(
      std::clamp<int64_t>((register_file + squeezed) / each, 1, std::min(16, most_threads / geometry.threads())));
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

std::optional<Geometry> for_few_columns(Geometry usual, const TileProgram& program) {
  constexpr int64_t quick_block_words = 8 << 10;
  if (!usual.members_are_fastest || usual.deals_rows || usual.members == 1) return std::nullopt;
  const int64_t words = needs_of(program).working_words();
  if (usual.members * words < quick_block_words) return std::nullopt;
  usual.members = std::max(usual.members / (usual.members / 4 * words > quick_block_words ? 8 : 4), 1);
  usual.resident_blocks = 1;
  int64_t known_points = 1;
  for (const TileAxis& axis : program.axes) {
    known_points *= axis.extent().constant().value_or(1);
    if (known_points > few_tile_blocks * usual.members) return std::nullopt;
  }
  return usual;
}

Geometry choose_geometry(TileProgram& program, std::span<const Buffer> buffers, bool is_fallback) {
  const Needs needs = needs_of(program);
  const std::optional<Columns> found = needs.factorises ? std::nullopt : find_columns(program, buffers);
  Geometry geometry{.members_are_fastest = found.has_value(), .deals_rows = needs.factorises || needs.passes.empty()};
  // A signal that leaves room for a second block does the same with the threads.
  const bool fits_twice = !geometry.deals_rows && 2 * needs.working_words() <= words_per_block;
  const auto [columns, threads] = found ? share_columns(needs, *found, geometry.deals_rows)
                                        : std::pair(1, fits_twice ? most_threads / 2 : most_threads);
  geometry.lanes = geometry.deals_rows ? std::min(lanes_for_matrices(needs, is_fallback), threads / columns)
                                       : lanes_for_signals(needs, threads / columns);

  const int64_t words = std::max(needs.tile_words, needs.largest_load);
  int& members = geometry.members = members_for(
      geometry.lanes,
      std::clamp(power_above(least_block_words * geometry.lanes, words), usual_threads, most_threads_for_little));
  while (geometry.deals_rows && members * std::max(needs.loaded_words, needs.live_words) > matrix_words_per_block &&
         members > 1 && geometry.threads() > warp_size)
    members /= 2;
  if (found) members = std::max(power_above(members, 1), columns);
  const int64_t points = program.extent(TileAxis::Role::Grid).bounds().high;
  while (members / 2 >= std::max<int64_t>(points, 1) && (!needs.factorises || geometry.threads() > warp_size))
    members /= 2;
  geometry.resident_blocks = resident_blocks(needs, geometry);
  const bool is_known = program.extent(TileAxis::Role::Grid).constant().has_value();
  return is_known ? for_few_columns(geometry, program).value_or(geometry) : geometry;
}

}  // namespace ingot::codegen::cuda
