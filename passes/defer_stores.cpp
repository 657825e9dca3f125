// It changes the plain programs of kernels that fuse-totals has paired, and leaves their shortcuts alone.
#include <algorithm>
#include <ranges>
#include <set>

#include "ir/index_map.h"
#include "ir/tile_copy.h"
#include "passes/passes.h"

namespace ingot {
namespace {

using Kind = TileOp::Kind;
using Role = TileAxis::Role;

Index joined(Index first, const Index& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Those that are as large as the kernel's work.
size_t count_streamed_buffers(const TileProgram& program) {
  std::set<int> buffers;
  for (const TileOp& op : program.ops)
    if (op.kind == Kind::Load && program.spans_all_axes(op.index)) buffers.insert(op.buffer);
  return buffers.size();
}

class Deferral {
 public:
  Deferral(Schedule& schedule, size_t first, size_t second)
      : schedule_(schedule),
        first_(first),
        second_(second),
        rows_(std::get<KernelStep>(schedule.steps[first].work).program),
        columns_(std::get<KernelStep>(schedule.steps[second].work).program) {}

  bool try_defer() {
    split_rows();
    if (late_.stores.empty() || is_spoilt_meanwhile()) return false;
    TileProgram both = outline_of(columns_);
    std::ranges::copy(rows_.index_limits, std::back_inserter(both.index_limits));
    TileCopier copier(both);
    const Index row = rows_.indices_with(Role::Grid);
    const Index term = columns_.indices_with(Role::Row);
    copier.copy_stores(late_, joined(row, rows_.indices_with(Role::Row)),
                       joined(reshaped_index(term, shape_of(term), shape_of(row)), columns_.indices_with(Role::Grid)));
    const std::vector<TileStore> deferred = both.stores;
    copier.copy_stores(columns_, {}, {}, [&](TileOp& op) -> std::optional<int> {
      for (const TileStore& store : deferred)
        if (op.kind == Kind::Load && op.buffer == store.buffer && op.index == store.index) return store.value;
      return std::nullopt;
    });
    if (std::ranges::any_of(deferred, [&](const TileStore& store) { return both.loads(store.buffer); }) ||
        count_streamed_buffers(both) > count_streamed_buffers(columns_))
      return false;

    std::erase_if(both.stores, [&](const TileStore& store) { return store.varies && !is_needed_later(store.buffer); });
    std::ranges::copy(handed_over_, std::back_inserter(schedule_.buffers));
    rows_ = without_dead_ops(early_);
    columns_ = without_dead_ops(both);
    return true;
  }

 private:
  // The late half has the stores that wait for the last reduction. It loads what the early one computes for each row.
  void split_rows() {
    const int last_phase = std::ranges::max(rows_.ops | std::views::transform(&TileOp::phase));
    const auto is_late = [&](const TileStore& store) {
      return store.varies && rows_.ops[store.value].phase == last_phase && is_plain(store);
    };
    std::erase_if(early_.stores, is_late);
    std::erase_if(late_.stores, std::not_fn(is_late));
    const std::vector<bool> is_handed_over = crossing_ops();
    for (int op = 0; op < std::ssize(rows_.ops); ++op) {
      if (!is_handed_over[op]) continue;
      const TileStore& store = early_store_of(op);
      late_.ops[op] = {.kind = Kind::Load, .dtype = rows_.ops[op].dtype, .buffer = store.buffer, .index = store.index};
    }
    late_ = without_dead_ops(late_);
  }

  const TileStore& early_store_of(int op) {
    for (const TileStore& store : early_.stores)
      if (store.value == op && !store.varies && is_plain(store)) return store;
    const int buffer = static_cast<int>(schedule_.buffers.size() + handed_over_.size());
    const Index row = rows_.indices_with(Role::Grid);
    handed_over_.push_back({text("per_row_{}", buffer), rows_.ops[op].dtype, shape_of(row), Place::Device});
    early_.store(buffer, row, op);
    return early_.stores.back();
  }

  bool is_plain(const TileStore& store) const {
    return store.guard == 0 && !store.combiner && schedule_.buffers[store.buffer].storage != Buffer::Storage::Assertion;
  }

  // Those computed once for a row that the late stores use at each point.
  std::vector<bool> crossing_ops() const {
    std::vector<bool> is_used(rows_.ops.size());
    for (const TileStore& store : late_.stores) is_used[store.value] = true;
    for (size_t number = rows_.ops.size(); number-- > 0;) {
      const TileOp& op = rows_.ops[number];
      if (!is_used[number] || (!op.varies && !op.operands.empty())) continue;
      is_used[number] = false;
      for (const int operand : op.operands) is_used[operand] = true;
    }
    return is_used;
  }

  bool is_spoilt_meanwhile() const {
    for (size_t number = first_; number <= second_; ++number) {
      const Step& step = schedule_.steps[number];
      for (const int buffer : step.writes())
        if (late_.loads(buffer) && (number > first_ || rows_.loads(buffer))) return true;
      for (const TileStore& store : late_.stores)
        if ((number > first_ && step.writes(store.buffer)) || (number < second_ && step.reads(store.buffer)))
          return true;
    }
    return false;
  }

  bool is_needed_later(int buffer) const {
    return schedule_.buffers[buffer].storage != Buffer::Storage::Temporary ||
           std::ranges::any_of(schedule_.steps | std::views::drop(second_ + 1),
                               [&](const Step& step) { return step.reads(buffer); });
  }

  Schedule& schedule_;
  size_t first_, second_;
  TileProgram &rows_, &columns_;
  TileProgram early_ = rows_, late_ = rows_;
  std::vector<Buffer> handed_over_;
};

}  // namespace

void defer_stores(Program& program, const PassOptions& /*options*/) {
  Schedule& schedule = *program.schedule;
  for (size_t first = 0; first < schedule.steps.size(); ++first) {
    const auto* rows = std::get_if<KernelStep>(&schedule.steps[first].work);
    if (rows == nullptr || !rows->shortcut || !rows->shortcut->share.varies()) continue;
    for (size_t second = first + 1; second < schedule.steps.size(); ++second) {
      const auto* columns = std::get_if<KernelStep>(&schedule.steps[second].work);
      if (columns != nullptr && columns->takes_shortcut == rows->takes_shortcut &&
          Deferral(schedule, first, second).try_defer())
        break;
    }
  }
}

}  // namespace ingot
