#include "codegen/cuda/teams.h"

#include <ingot/module.h>

#include <algorithm>

#include "codegen/cuda/blocks.h"
#include "codegen/cuda/shelves.h"
#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

constexpr scalar::Flags uniform{.is_uniform = true};

class TeamWriter {
 public:
  TeamWriter(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks, Block block,
             Registers& per_row)
      : setting_(setting), layout_(layout), lanes_(lanes), chunks_(chunks), block_(block), per_row_(per_row) {}

  void write() {
    for (int pass = 0; pass < std::ssize(layout_.passes); ++pass) {
      per_row_.evaluate(layout_.passes[pass].per_row);
      const Tallies tallies(setting_, layout_.passes[pass], layout_.grid.width);
      pass < std::ssize(layout_.passes) - 1 ? make_early_pass(pass, tallies) : make_last_pass(pass, tallies);
      tallies.finish(per_row_);
    }
  }

 private:
  Expr index(const Size& size, const std::string& name = {}) const { return setting_.parameters.size(size, name); }
  Expr members() const { return index(layout_.splits, "splits"); }

  // On a shelf.
  Expr place_of(Expr trip, int packet) const {
    const int width = layout_.grid.width * layout_.row.width;
    return trip * layout_.points_of_chunk() + lanes_.thread() * width + packet * layout_.most_threads * width;
  }

  // The members take turns at the chunks.
  void for_each_chunk(Expr member, const std::function<void(Expr trip, Expr start)>& visit) const {
    const Size chunks = ceil_divide(setting_.program.extent(TileAxis::Role::Row), layout_.row.chunk());
    const Expr trips = setting_.parameters.quotient(index(chunks + layout_.splits - 1) - member, layout_.splits);
    const auto take = [&](Expr trip) {
      visit(trip, ((trip * members() + member) * index(layout_.row.chunk(), "row_step")).named("start"));
    };
    builder_.loop("trip", index(0), trips.named("trips"), index(1), take, uniform);
  }

  void fetch(Expr member) const {
    for_each_chunk(member, [&](Expr trip, Expr start) { shelves_.fetch(trip, chunks_.along(start, per_row_)); });
    shelves_.await();
  }

  // For the block that will take this one's place.
  void prefetch() const {
    const Size ahead = ceil_divide(multiprocessors * layout_.resident_blocks, layout_.splits);
    const Expr later = block_.grid_chunk + index(setting_.program.is_backwards ? -ahead : ahead, "teams_ahead");
    const auto ask = [&] {
      Chunks other = chunks_;
      other.enter(later);
      for_each_chunk(block_.split, [&](Expr, Expr start) { other.prefetch(start, per_row_); });
    };
    builder_.when((later >= 0) & (later < index(layout_.grid_chunks, "grid_chunks")), ask);
  }

  void add_up(int number, const Tallies& tallies, Expr member) {
    for_each_chunk(member, [&](Expr trip, Expr start) {
      Registers chunk = chunks_.along(start, per_row_);
      shelves_.recall(trip, chunk);
      tallies.take(chunks_, chunk, start);
      // An earlier pass must leave the loads, from which a block that gives up its wait begins again.
      if (number == std::ssize(layout_.passes) - 2)
        shelves_.hold(shelves_.keep_for(results_of(layout_.passes.back()), trip, chunk));
    });
    tallies.reduce(lanes_);
  }

  Exchange exchange_for(const Tallies& tallies) const {
    return {setting_.parameters, layout_, lanes_, {team_, block_.split}, tallies};
  }

  // Teams that run together poll different lines of the cache.
  Expr counter_for(int pass) const {
    constexpr int in_a_line = 32;
    constexpr int lines = INGOT_COUNTER_COUNT / in_a_line;
    const Expr number = convert(team_, DType::U32) * static_cast<int>(layout_.passes.size()) + pass;
    return number % lines * in_a_line + number / lines;
  }

  void make_early_pass(int pass, const Tallies& tallies) {
    const Exchange exchange = exchange_for(tallies);
    // The first turn and the last are the block's own.
    const auto take_turn = [&](Expr turn) {
      const Expr later = block_.split + turn;
      const Expr member = select(later < members(), later, later - members()).named("member");
      builder_.when(pass == 0 ? builder_.truth(true) : turn > 0, [&] { fetch(member); }, {}, uniform);
      tallies.clear();
      add_up(pass, tallies, member);
      builder_.break_if(equal(members(), 1));
      exchange.post(member);
      const std::vector arguments{setting_.parameters.counters(), counter_for(pass), convert(members(), DType::U32),
                                  convert(turn, DType::U32)};
      builder_.break_if(lanes_.ask_first_thread("team_has_totals", arguments));
    };
    builder_.loop("turn", index(0), members() + 1, index(1), take_turn, {.is_uniform = true, .may_break = true});
    builder_.when(members() > 1, [&] { exchange.gather_all(); }, {}, uniform);
  }

  void make_last_pass(int pass, const Tallies& tallies) {
    prefetch();
    add_up(pass, tallies, block_.split);
    if (ends_in_independent_stores(setting_.program, layout_.passes)) return;
    const Exchange exchange = exchange_for(tallies);
    const auto join = [&] {
      exchange.post(block_.split);
      exchange.leave_unless_last(counter_for(pass), members());
      exchange.gather_all();
    };
    builder_.when(members() > 1, join, {}, uniform);
  }

  const Registers::Setting& setting_;
  Builder& builder_ = setting_.parameters.builder();
  const KernelLayout& layout_;
  Lanes& lanes_;
  Chunks& chunks_;
  Block block_;
  Registers& per_row_;
  Shelves shelves_{setting_, shelf_types(setting_.program), int64_t{layout_.points_of_chunk()} * layout_.shelved_chunks,
                   Shelves::Ends::Padded,
                   [this](Expr trip, const Registers&, int packet) { return place_of(trip, packet); }};
  // Among those of its round.
  Expr team_ = setting_.parameters.digits(block_.grid_chunk, layout_.teams, "teams").fast.named("team");
};

}  // namespace

bool suits_teams(const TileProgram& program) {
  // The neighbours in a stencil would each take a shelf.
  std::set<int> loaded;
  for (const int op : independent_loads_for_each_point(program))
    if (!loaded.insert(program.ops[op].buffer).second) return false;
  const auto is_plain = [&](const TileStore& store) { return !store.combiner && !program.loads(store.buffer); };
  return !loaded.empty() && merged_row_passes(program).size() > 1 && std::ranges::all_of(program.stores, is_plain);
}

void write_team(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks,
                Block block, Registers& per_row) {
  TeamWriter(setting, layout, lanes, chunks, block, per_row).write();
}

}  // namespace ingot::codegen::cuda
