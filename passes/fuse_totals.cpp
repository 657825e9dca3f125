// The schedule keeps both kernels, for rows that do not fit on chip, and gives each a shortcut.
#include <algorithm>
#include <ranges>

#include "ir/gpu.h"
#include "ir/index_map.h"
#include "ir/strips.h"
#include "ir/tile_copy.h"
#include "passes/passes.h"

namespace ingot {
namespace {

using Kind = TileOp::Kind;
using Role = TileAxis::Role;

// Each thread has an accumulator for each total and each of its columns.
constexpr int most_totals = 4;
constexpr size_t most_ops = 400;
constexpr size_t farthest_steps = 16;

// Such a matrix is in the cache, and shares of up to four rows would store and load nearly as much again.
Size is_quicker_read_twice(const Size& rows, const Size& columns) {
  const auto is_within = [](const Size& size, int least, int most) {
    return is_at_most(least, size) * is_at_most(size, most);
  };
  return is_within(rows, 128, 1024) * is_within(columns, 256, 4096);
}

// A share for each block. There are enough to fill a GPU, but their totals stay small beside the rows.
Size count_shares(const Size& rows, const Size& columns, bool stores_rows) {
  constexpr int64_t longest_row = 8192;
  constexpr int64_t fewest_elements = 4096;
  constexpr int64_t fewest_rows = 16;
  // Two or four for each multiprocessor. Long rows that are stored leave registers for no more than two.
  constexpr int one_wave = 2 * multiprocessors;
  constexpr int64_t short_row = 64;
  const Size most = one_wave * (stores_rows ? 1 + is_negative(columns - short_row - 1) : 2);
  const Size wanted = min(min(rows, ceil_divide(rows * columns, fewest_elements)),
                          max(min(floor_divide(rows, fewest_rows), most), one_wave));
  const Size is_slower = stores_rows ? 0 : is_quicker_read_twice(rows, columns);
  return min(wanted, max(longest_row + 1 - columns, 0) * 2 * one_wave * (1 - is_slower));
}

// Null unless the step is a kernel with a grid and a row, of which `fastest` has the unit-stride axis.
KernelStep* kernel_with_rows(Step& step, Role fastest) {
  auto* kernel = std::get_if<KernelStep>(&step.work);
  if (kernel == nullptr || step.place != Place::Device) return nullptr;
  const TileProgram& program = kernel->program;
  const bool suits = !program.indices_with(Role::Grid).empty() && !program.indices_with(Role::Row).empty() &&
                     program.axes.back().role == fastest && !program.has(Kind::Bind) && !program.has(Kind::Scan) &&
                     !has_strips(program);
  return suits ? kernel : nullptr;
}

bool only_reduces(const TileProgram& program) {
  const auto can_be_shared = [](const TileOp& op) {
    return !op.reduces() || (op.kind == Kind::Reduce && !is_half(op.dtype));
  };
  return program.passes_over_row() == 1 && std::ranges::none_of(program.stores, &TileStore::varies) &&
         std::ranges::all_of(program.ops, can_be_shared);
}

// A kernel over rows, and a later one over the columns that those rows make.
class Pair {
 public:
  Pair(Schedule& schedule, size_t first, size_t second)
      : schedule_(schedule),
        first_(first),
        second_(second),
        rows_(std::get<KernelStep>(schedule.steps[first].work)),
        columns_(std::get<KernelStep>(schedule.steps[second].work)),
        fused_(rows_.shortcut.value_or(rows_.program)) {}

  bool try_fuse() {
    if (!match_axes()) return false;
    std::vector<int> reductions;
    std::vector<int> terms;
    for (int op = 0; op < std::ssize(columns_.program.ops); ++op) {
      if (!columns_.program.ops[op].reduces()) continue;
      reductions.push_back(op);
      terms.push_back(columns_.program.ops[op].operands[0]);
    }
    terms =
        TileCopier(fused_).copy(columns_.program, terms, theirs_, ours_, [&](TileOp& op) { return find_loaded(op); });
    const int64_t totals = std::ranges::count(fused_.ops, Kind::Total, &TileOp::kind) + std::ssize(terms);
    if (is_too_early_ || !saves_a_read_ || totals > most_totals || fused_.ops.size() > most_ops) return false;

    std::ranges::copy(columns_.program.index_limits, std::back_inserter(fused_.index_limits));
    const bool stores_rows = std::ranges::any_of(rows_.program.stores, &TileStore::varies);
    fused_.share = Size::index("share", count_shares(fused_.extent(Role::Grid), fused_.extent(Role::Row), stores_rows));
    columns_.shortcut = finishing(reductions, terms);
    rows_.takes_shortcut = columns_.takes_shortcut = Size::variable(text("launch.shortcut{}", first_), {0, 1});
    std::erase_if(fused_.stores, [&](const TileStore& store) { return !is_needed_on_shortcut(store.buffer); });
    rows_.shortcut = without_dead_ops(fused_);
    return true;
  }

 private:
  // The rows may have been reshaped into one matrix, or out of one.
  bool match_axes() {
    const Index rows = fused_.indices_with(Role::Grid);
    const Index columns = fused_.indices_with(Role::Row);
    const Index their_columns = columns_.program.indices_with(Role::Grid);
    theirs_ = columns_.program.indices_with(Role::Row);
    if (product(shape_of(theirs_)) != product(shape_of(rows)) || shape_of(their_columns) != shape_of(columns))
      return false;
    ours_ = reshaped_index(rows, shape_of(rows), shape_of(theirs_));
    std::ranges::copy(their_columns, std::back_inserter(theirs_));
    std::ranges::copy(columns, std::back_inserter(ours_));
    return true;
  }

  // What the rows' kernel stores, it has at hand.
  std::optional<int> find_loaded(const TileOp& load) {
    if (load.kind != Kind::Load) return std::nullopt;
    const auto is_same = [&](const auto& access) { return access.buffer == load.buffer && access.index == load.index; };
    const auto is_loaded = [&](const TileOp& op) { return op.kind == Kind::Load && is_same(op); };
    const auto store = std::ranges::find_if(fused_.stores, is_same);
    const bool is_stored = store != fused_.stores.end();
    saves_a_read_ |=
        fused_.spans_all_axes(load.index) && (is_stored || std::ranges::any_of(rows_.program.ops, is_loaded));
    for (size_t step = first_ + (is_stored ? 1 : 0); step < second_; ++step)
      is_too_early_ |= schedule_.steps[step].writes(load.buffer);
    return is_stored ? std::optional(store->value) : std::nullopt;
  }

  // Adds the totals to the rows' kernel. The columns' kernel then reduces those, along the shares.
  TileProgram finishing(const std::vector<int>& reductions, const std::vector<int>& terms) {
    TileProgram changed = columns_.program;
    changed.axes = changed.axes_with(Role::Grid);
    changed.axes.insert(changed.axes.begin(), {fused_.share, Role::Row});
    const auto after_share = [&](Index index) {
      index.insert(index.begin(), fused_.share);
      return index;
    };
    const Index stored_at = after_share(fused_.indices_with(Role::Row));
    for (size_t i = 0; i < reductions.size(); ++i) {
      TileOp& reduction = changed.ops[reductions[i]];
      reduction.buffer = static_cast<int>(schedule_.buffers.size());
      reduction.operands.clear();
      schedule_.buffers.push_back(
          {text("totals_{}", reduction.buffer), reduction.dtype, shape_of(stored_at), Place::Device});
      fused_.store(
          reduction.buffer, stored_at,
          fused_.add({.kind = Kind::Total, .dtype = reduction.dtype, .operands = {terms[i]}, .op = reduction.op}));
    }
    TileProgram finish = outline_of(changed);
    TileCopier copier(finish);
    copier.copy_stores(changed, {}, {}, [&](TileOp& op) {
      if (op.reduces())
        op.operands = {copier.add({.kind = Kind::Load,
                                   .dtype = op.dtype,
                                   .buffer = op.buffer,
                                   .index = after_share(changed.indices_with(Role::Grid))})};
      return std::nullopt;
    });
    return finish;
  }

  bool is_needed_on_shortcut(int buffer) const {
    const auto needs_it = [&](const Step& step) {
      const auto* kernel = std::get_if<KernelStep>(&step.work);
      const bool takes_it = kernel != nullptr && kernel->takes_shortcut == rows_.takes_shortcut;
      return takes_it ? kernel->shortcut->loads(buffer) : step.reads(buffer);
    };
    return schedule_.buffers[buffer].storage != Buffer::Storage::Temporary ||
           std::ranges::any_of(schedule_.steps | std::views::drop(first_ + 1), needs_it);
  }

  Schedule& schedule_;
  size_t first_, second_;
  KernelStep &rows_, &columns_;
  TileProgram fused_;
  Index theirs_, ours_;  // the axes of the columns' kernel, and the same in the rows'
  bool is_too_early_ = false, saves_a_read_ = false;
};

}  // namespace

void fuse_totals(Program& program, const PassOptions& options) {
  Schedule& schedule = *program.schedule;
  for (size_t second = 1; second < schedule.steps.size() && options.optimize; ++second) {
    const KernelStep* columns = kernel_with_rows(schedule.steps[second], Role::Grid);
    if (columns == nullptr || !only_reduces(columns->program)) continue;
    const size_t earliest = second - std::min(second, farthest_steps);
    for (size_t first = second; first-- > earliest;)
      if (kernel_with_rows(schedule.steps[first], Role::Row) != nullptr && Pair(schedule, first, second).try_fuse())
        break;
  }
}

}  // namespace ingot
