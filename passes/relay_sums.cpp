// The blocks of a reduction to one number meet at a counter, and the last of them adds up. In a small problem that
// takes longer than the rest of the kernel. There the blocks leave their parts, and each warp of the next kernel adds
// up.
#include <algorithm>

#include "ir/tile_copy.h"
#include "passes/passes.h"

namespace ingot {
namespace {

using Kind = TileOp::Kind;
using Role = TileAxis::Role;

constexpr size_t most_sums = 4;

// None where one block does it all, where adding up again in each warp would show, or where there is no warp to do it.
Size count_parts(const Size& terms, const Size& later_points) {
  constexpr int64_t terms_in_a_part = 1024;
  constexpr int64_t most_points = 1 << 23;
  const Size margin = min(min(terms - 2 * terms_in_a_part, later_points), most_points + 1 - max(terms, later_points));
  return min(ceil_divide(terms, terms_in_a_part), min(max(margin, 0), 1) * TileProgram::most_parts);
}

// Null unless the step is a kernel that is launched at every call, and in one form.
KernelStep* plain_kernel(Step& step, const Schedule& schedule) {
  auto* kernel = std::get_if<KernelStep>(&step.work);
  if (kernel == nullptr || step.place != Place::Device || step.nodes.empty() || kernel->shortcut) return nullptr;
  const auto may_be_skipped = [&](int buffer) { return schedule.buffers[buffer].donor.has_value(); };
  const bool suits = !kernel->program.has_tiles() && !kernel->program.trip.varies() &&
                     std::ranges::none_of(step.writes(), may_be_skipped);
  return suits ? kernel : nullptr;
}

bool is_plain_number(const Buffer& buffer) {
  return buffer.shape.empty() && !is_half(buffer.dtype) && buffer.storage != Buffer::Storage::Assertion;
}

class Relay {
 public:
  Relay(Schedule& schedule, TileProgram& giver, KernelStep& taker)
      : schedule_(schedule), giver_(giver), taker_(taker) {}

  void try_making() {
    const TileProgram& later = taker_.program;
    const Size parts = count_parts(giver_.extent(Role::Row), later.extent(Role::Grid) * later.extent(Role::Row));
    if (parts == 0 || !giver_.axes_with(Role::Grid).empty() || giver_.passes_over_row() != 1) return;

    TileProgram ending = giver_;
    std::erase_if(ending.stores, [](const TileStore& store) { return store.varies; });
    const auto is_loaded = [&](const TileStore& store) { return later.loads(store.buffer); };
    if (std::ranges::none_of(ending.stores, is_loaded) ||
        !std::ranges::all_of(ending.stores, [&](const TileStore& store) { return can_move(store); }))
      return;

    const Size part = Size::index("part", parts);
    TileProgram preface = from_parts(std::move(ending), part);
    if (!std::ranges::all_of(preface.ops, [&](const TileOp& op) { return can_move(op); }) || sums_.size() > most_sums)
      return;
    giver_.part = part;
    for (const int sum : sums_) {
      const int number = static_cast<int>(schedule_.buffers.size());
      schedule_.buffers.push_back(
          {text("parts_{}", number), giver_.ops[sum].dtype, {TileProgram::most_parts}, Place::Device});
      giver_.store(number, {part}, sum);
    }
    taker_.preface = std::move(preface);
  }

 private:
  // The same stores, with each reduction running over the parts of it, in a buffer that is yet to be made.
  TileProgram from_parts(TileProgram ending, const Size& part) {
    for (int number = 0; number < std::ssize(ending.ops); ++number) {
      TileOp& op = ending.ops[number];
      if (!op.reduces()) continue;
      op.operands.clear();
      op.buffer = static_cast<int>(schedule_.buffers.size() + sums_.size());
      sums_.push_back(number);
    }
    TileProgram preface{.axes = {{part, Role::Row}}};
    TileCopier copier(preface);
    copier.copy_stores(ending, {}, {}, [&](TileOp& op) {
      if (op.reduces())
        op.operands = {copier.add({.kind = Kind::Load, .dtype = op.dtype, .buffer = op.buffer, .index = {part}})};
      return std::nullopt;
    });
    return preface;
  }

  bool can_move(const TileStore& store) const {
    const auto loads_under_a_guard = [&](const TileOp& op) {
      return op.kind == Kind::Load && op.buffer == store.buffer && op.guard != 0;
    };
    return is_plain_number(schedule_.buffers[store.buffer]) && !store.combiner && store.guard == 0 &&
           !taker_.program.stores_to(store.buffer) && std::ranges::none_of(taker_.program.ops, loads_under_a_guard);
  }

  // All blocks run the preface, each in its own time, so nothing that it loads may change meanwhile.
  bool can_move(const TileOp& op) const {
    if (op.kind == Kind::Load && !op.varies)
      return is_plain_number(schedule_.buffers[op.buffer]) && op.guard == 0 && !giver_.stores_to(op.buffer) &&
             !taker_.program.stores_to(op.buffer);
    if (op.kind == Kind::Reduce) return !is_half(op.dtype);
    return op.kind == Kind::Load || op.kind == Kind::Map || op.kind == Kind::Immediate;
  }

  Schedule& schedule_;
  TileProgram& giver_;
  KernelStep& taker_;
  std::vector<int> sums_;  // the giver's reductions
};

}  // namespace

void relay_sums(Program& program, const PassOptions& options) {
  Schedule& schedule = *program.schedule;
  for (size_t second = 1; second < schedule.steps.size() && options.optimize; ++second) {
    KernelStep* giver = plain_kernel(schedule.steps[second - 1], schedule);
    KernelStep* taker = plain_kernel(schedule.steps[second], schedule);
    if (giver != nullptr && taker != nullptr && !giver->program.has(Kind::Scan))
      Relay(schedule, giver->program, *taker).try_making();
  }
}

}  // namespace ingot
