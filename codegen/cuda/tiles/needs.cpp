#include "codegen/cuda/tiles/needs.h"

#include <map>

namespace ingot::codegen::cuda {
namespace {

using Kind = TileOp::Kind;

int64_t count_of(const Shape& shape) { return *product(shape).constant(); }
int64_t words_of(DType dtype) { return std::max(byte_size(dtype) / 4, 1); }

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

// One load serves several members of a warp, and the more of them the fewer lanes each has. A large matrix keeps two
// lanes, or its one thread would take long at a call with few members.
int64_t words_if_shared(int64_t words) {
  constexpr int64_t words_of_two_lanes = 160;
  return std::max(words / 8, std::min(words / 4, words_of_two_lanes));
}

}  // namespace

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
      if (is_shared_by_neighbours(program, op)) words = words_if_shared(words);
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
      const auto [count, radix] = needs.passes.back();
      needs.signal_words = std::max(needs.signal_words, count * radix * words_of(complex_dtype(op.dtype)));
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

bool is_shared_by_neighbours(const TileProgram& program, const TileOp& load) {
  constexpr int64_t many = 16;
  return !program.axes.empty() && program.axes.back().extent().bounds().high >= many &&
         !depends_on(load.index[0], program.axes.back().index);
}

}  // namespace ingot::codegen::cuda
