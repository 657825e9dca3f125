#include "codegen/cuda/blocks.h"

#include <ingot/module.h>

#include <algorithm>
#include <set>

#include "codegen/cuda/splits.h"

namespace ingot::codegen::cuda {
namespace {

constexpr int enough_blocks = 1024;  // to fill all multiprocessors
constexpr int most_blocks = 2 * enough_blocks;
static_assert(most_blocks <= INGOT_COUNTER_COUNT);
constexpr int few_blocks = 256;

class Splitter {
 public:
  Splitter(const TileProgram& program, KernelLayout& layout, Variant& variant)
      : program_(program), layout_(layout), variant_(variant) {}

  void run() {
    if (program_.has(TileOp::Kind::Scan)) return split_scan();
    if (layout_.is_in_teams) return split_in_teams();
    if (layout_.passes.size() > 1) return split_in_rounds();
    set_splits(ends_in_independent_stores(program_, layout_.passes) ? chunks_ : splits_of_reduction(), 1);
    // Chunks of a transpose share the sectors at their ends, which should be written whole before they leave the cache.
    constexpr int most_abreast = 16;
    if (layout_.crosses && layout_.passes[0].accumulated.empty() && !layout_.is_second_leg)
      layout_.splits_abreast = min(layout_.splits, most_abreast);
  }

 private:
  void set_splits(const Size& splits, int64_t rounds_if_split) {
    layout_.splits_in_round = layout_.splits = splits;
    variant_.blocks = layout_.grid_chunks * splits;
    variant_.rounds = 1 + is_split() * (rounds_if_split - 1);
    if (variant_.rounds != 1) layout_.round = Variant::round_variable();
  }

  Size is_split() const { return min(layout_.splits - 1, 1); }
  Size is_early_round() const { return is_negative(layout_.round + 1 - variant_.rounds); }

  Size splits_to_fill() const {
    const Size blocks = layout_.has_heavy_terms() ? fewest_resident_blocks * multiprocessors : plain_blocks();
    return floor_divide(blocks, max(layout_.grid_chunks, 1));
  }

  // Arithmetic ends when the busiest multiprocessor does, so much of it is dealt out more finely. Blocks that store
  // down columns drift apart less, the sooner they end.
  Size plain_blocks() const {
    constexpr int pairs_for_a_block = 1 << 17;
    const bool stores_down_columns = !layout_.row_is_fastest && !layout_.crosses && !layout_.passes[0].stores.empty();
    if (stores_down_columns) {
      constexpr int trips_of_a_store = 8;
      const Size for_few_trips = min(floor_divide(chunks_, trips_of_a_store), most_joined_splits(layout_));
      return max(for_few_trips * layout_.grid_chunks, most_blocks);
    }
    if (!layout_.has_tail) return enough_blocks;
    const Size pairs = program_.extent(TileAxis::Role::Grid) * row_;
    return min(max(floor_divide(pairs, pairs_for_a_block), enough_blocks), most_blocks);
  }

  // Each block gets a few trips, unless that leaves too few blocks.
  Size splits_of_reduction() const {
    constexpr int fewest_trips = 2;
    const Size by_row = max(floor_divide(whole_chunks_, fewest_trips),
                            min(whole_chunks_, floor_divide(few_blocks, max(layout_.grid_chunks, 1))));
    const Size splits = max(min(splits_to_fill(), by_row * (1 - layout_.is_unsplit)), 1);
    const Size parts = program_.part.varies() ? TileAxis{program_.part}.extent() : 0;
    return max(parts, splits - parts * most_blocks);
  }

  // Blocks that go down long columns drift apart, which slows their stores. Any split gives each chunk of those a
  // block.
  Size splits_against_drift() const {
    constexpr int chunks_to_drift = 64;
    if (layout_.row_is_fastest || !ends_in_independent_stores(program_, layout_.passes)) return 0;
    return 2 * has_few_rows(layout_.grid_chunks) * is_negative(chunks_to_drift - 1 - chunks_);
  }

  void split_in_rounds() {
    const Size by_row = min(whole_chunks_, floor_divide(whole_chunks_, fewest_split_chunks) * enough_blocks);
    set_splits(max(min(max(splits_to_fill(), splits_against_drift()), by_row), 1), std::ssize(layout_.passes));
    if (variant_.rounds == 1 || !ends_in_independent_stores(program_, layout_.passes)) return;
    layout_.splits_in_round = max(layout_.splits, is_split() * (1 - is_early_round()) * chunks_);
    variant_.blocks = layout_.grid_chunks * layout_.splits_in_round;
  }

  // Rounds take turns at the counters and the scratch memory.
  void split_in_teams() {
    constexpr int largest_team = 48;  // a larger one would wait too long
    // Each lane gathers the totals of one member.
    const Size most_members = min(layout_.row.lanes, largest_team);
    constexpr int blocks_in_a_round = 1 << 13;
    const Size fewest = ceil_divide(chunks_, layout_.shelved_chunks);
    variant_.requirements.at_most(1, row_);
    variant_.requirements.at_most(fewest, most_members);
    const Size to_fill = min(floor_divide(few_blocks, max(layout_.grid_chunks, 1)), chunks_);
    layout_.splits_in_round = layout_.splits = variant_.abbreviated("splits", min(max(fewest, to_fill), most_members));
    variant_.waiting_blocks = layout_.splits;
    const Size most_teams =
        min(floor_divide(blocks_in_a_round, layout_.splits), INGOT_COUNTER_COUNT / std::ssize(layout_.passes));
    layout_.teams = variant_.abbreviated("teams", max(min(layout_.grid_chunks, most_teams), 1));
    variant_.rounds = ceil_divide(layout_.grid_chunks, layout_.teams);
    if (variant_.rounds != 1) layout_.round = Variant::round_variable();
    variant_.blocks = min(layout_.grid_chunks - layout_.round * layout_.teams, layout_.teams) * layout_.splits;
  }

  // A row is left whole, or has a block for each chunk. The first round only clears memory.
  void split_scan() {
    // Down columns it pays against drift, however many they are.
    const Size pays = layout_.is_long_scan && !layout_.row_is_fastest ? 1 : has_few_rows(layout_.grid_chunks);
    set_splits(max(pays * is_negative(fewest_split_chunks - 1 - chunks_) * chunks_, 1), 2);
    // Among more rows, blocks hardly wait, and the other variants take fewer instructions.
    if (layout_.is_long_scan && layout_.row_is_fastest) variant_.requirements.at_most(layout_.grid_chunks, few_blocks);
    if (layout_.is_long_scan) variant_.requirements.at_most(2, layout_.splits);
    variant_.blocks = variant_.blocks - is_early_round() * max(variant_.blocks - few_blocks, 0);
  }

  const TileProgram& program_;
  KernelLayout& layout_;
  Variant& variant_;
  Size row_ = program_.extent(TileAxis::Role::Row);
  Size whole_chunks_ = floor_divide(row_, layout_.row.chunk());
  Size chunks_ = max(ceil_divide(row_, layout_.row.chunk()), 1);
};

// The widest element that several indices of a map's first axis may have in common, as in a broadcast or a stencil.
int bytes_loaded_again(const TileProgram& map) {
  std::set<int> loaded;
  int bytes = 0;
  for (const TileOp& op : map.ops) {
    if (op.kind != TileOp::Kind::Load || !depends_on(op.index[0], map.axes.back().index)) continue;
    const bool is_broadcast = op.operands.empty() && !depends_on(op.index[0], map.axes[0].index) &&
                              depends_on(op.index[0], map.axes[1].index);
    if (is_broadcast || !loaded.insert(op.buffer).second) bytes = std::max(bytes, byte_size(op.dtype));
  }
  return bytes;
}

// Such elements come from the cache, unless too much lies between. The map then goes through all those indices abreast.
Size count_streams(const TileProgram& map, int strip) {
  constexpr int64_t cached_bytes = 8 << 20;
  constexpr int64_t most_streams = 256;
  if (map.axes.size() < 2 || map.trip.varies()) return 1;
  Size slab_bytes = bytes_loaded_again(map) * strip;
  for (const TileAxis& axis : std::span(map.axes).subspan(1)) slab_bytes = slab_bytes * axis.extent();
  const Size slabs = map.axes[0].extent();
  const Size pays = is_negative(cached_bytes - slab_bytes) * is_negative(slabs - most_streams - 1);
  return max(slabs * pays, 1);
}

}  // namespace

Size has_few_rows(const Size& grid_chunks) { return is_negative(grid_chunks - enough_blocks); }

void choose_blocks(const TileProgram& program, KernelLayout& layout, Variant& variant) {
  if (layout.is_in_parts) {
    variant.blocks = TileAxis{program.part}.extent();
    return;
  }
  if (layout.passes.empty()) layout.streams = count_streams(program, layout.strip);
  variant.blocks = program.share.varies() ? TileAxis{program.share}.extent()
                                          : ceil_divide(layout.grid_chunks, layout.streams) * layout.streams;
  if (program.share.varies()) variant.requirements.at_most(1, variant.blocks);
  if (!layout.passes.empty() && !layout.is_on_chip && !layout.slides && !layout.walks)
    Splitter(program, layout, variant).run();
}

Size give_way_to_legs(KernelLayout& layout, Variant& variant) {
  const Size takes_legs = max(min(layout.splits - 1, 1), layout.prefers_legs);
  variant.requirements.equal(takes_legs, 0);
  layout.splits_in_round = layout.splits = variant.rounds = 1;
  layout.round = 0;
  variant.blocks = layout.grid_chunks;
  return takes_legs;
}

}  // namespace ingot::codegen::cuda
