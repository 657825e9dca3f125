#include "codegen/cuda/kernel.h"

#include <algorithm>
#include <array>

#include "codegen/cuda/barriers.h"
#include "codegen/cuda/lanes.h"
#include "codegen/cuda/tiles/transposing.h"
#include "codegen/cuda/tiles/writer.h"
#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;
using scalar::Code;

constexpr scalar::Flags uniform{.is_uniform = true};
// Leaves room for the positions beyond the end that the last block and trip compute.
constexpr int64_t largest_narrow_index = (int64_t{1} << 31) - (int64_t{1} << 26);

class KernelWriter {
 public:
  KernelWriter(const Registers::Setting& setting, const KernelLayout& layout, Tier tier)
      : setting_(setting), layout_(layout), tier_(tier), lanes_(setting.parameters, layout) {}

  void write() {
    const Expr block = convert(builder_.symbol("blockIdx.x", {DType::U32}), setting_.parameters.index_dtype());
    splits_ = index(layout_.splits, "splits");
    grid_chunk_ = divide_nonnegative(Code::Divide, block, splits_).named("grid_chunk");
    split_ = divide_nonnegative(Code::Remainder, block, splits_).named("split");
    const Packet origin{{}, builder_.truth(true)};
    grid_packets_ = packets_of(Role::Grid, grid_chunk_ * index(layout_.grid.chunk(), "grid_step"), origin);
    Registers per_row(setting_, grid_packets_, layout_.grid.width);

    std::optional<Registers> on_chip;
    if (is_on_chip(tier_)) on_chip.emplace(row_registers(index(0), per_row));
    for (const RowPass& pass : row_passes(program_)) {
      per_row.evaluate(pass.per_row);
      layout_.row_is_blocked ? scan_row(pass, per_row) : reduce_row(pass, per_row, on_chip);
    }
    per_row.store(final_stores(program_), equal(lanes_.row_lane(), 0));
  }

 private:
  Expr index(const Size& size, const std::string& name = {}) { return setting_.parameters.size(size, name); }

  // This thread's packets in the chunk that begins at `start`, within the points of `outer`.
  std::vector<Packet> packets_of(Role role, Expr start, const Packet& outer) {
    const bool is_row = role == Role::Row;
    const Spread& spread = is_row ? layout_.row : layout_.grid;
    const Expr lane = is_row ? lanes_.row_lane() : lanes_.grid_lane();
    const std::vector<TileAxis> axes = program_.axes_with(role);
    const bool is_blocked = is_row && layout_.row_is_blocked;
    const bool is_exact = remainder(program_.extent(role), spread.chunk()) == 0 && program_.extent(role) != 0;
    const Expr first = start + lane * (spread.width * (is_blocked ? spread.packets : 1));
    std::vector<Packet> packets(spread.packets, outer);
    for (int number = 0; number < spread.packets; ++number) {
      const Expr step = is_blocked ? index(1) : index(spread.lanes, is_row ? "row_lanes" : "grid_lanes");
      const Expr position = (first + step * (number * spread.width)).named(is_row ? "j" : "i");
      if (!is_exact)
        packets[number].exists =
            outer.exists & (position < index(program_.extent(role), is_row ? "row_size" : "grid_size"));
      const std::vector<Expr> coordinates = coordinates_at(position, axes, setting_.parameters);
      for (size_t axis = 0; axis < axes.size(); ++axis)
        packets[number].coordinates[axes[axis].index] = coordinates[axis];
    }
    return packets;
  }

  Registers row_registers(Expr start, const Registers& per_row) {
    return {setting_, packets_of(Role::Row, start, grid_packets_[0]), layout_.grid.width * layout_.row.width, &per_row};
  }

  void for_each_row_chunk(const Registers& per_row, const std::function<void(Registers&)>& body) {
    const Expr step = index(layout_.row.chunk(), "row_step");
    builder_.loop(
        "start", split_ * step, index(program_.extent(Role::Row), "row_size"), splits_ * step,
        [&](Expr start) {
          Registers chunk = row_registers(start, per_row);
          body(chunk);
        },
        uniform);
  }

  // Pairwise, over those of the chunk's points that belong to one of the thread's rows.
  State combine_points(const Reducer& reducer, const Registers& chunk, int row) const {
    std::vector<State> states;
    for (int point = row; point < chunk.size(); point += layout_.grid.width) states.push_back(reducer.of(chunk, point));
    for (size_t distance = 1; distance < states.size(); distance *= 2)
      for (size_t i = 0; i + distance < states.size(); i += 2 * distance)
        states[i] = reducer.combine(states[i], states[i + distance]);
    return states[0];
  }

  void reduce_row(const RowPass& pass, Registers& per_row, std::optional<Registers>& on_chip) {
    std::vector<Reducer> reducers;
    std::vector<Accumulators> totals;
    for (const int op : pass.accumulated) {
      reducers.emplace_back(setting_, op);
      totals.emplace_back(builder_, std::vector(per_row.size(), reducers.back().identity()));
    }
    const auto visit = [&](Registers& chunk) {
      chunk.evaluate(pass.inputs);
      for (size_t i = 0; i < reducers.size(); ++i)
        totals[i].add(reducers[i],
                      [&](size_t row) { return combine_points(reducers[i], chunk, static_cast<int>(row)); });
      chunk.store(pass.stores, builder_.truth(true));
    };
    on_chip ? visit(*on_chip) : for_each_row_chunk(per_row, visit);

    for (size_t i = 0; i < reducers.size(); ++i) lanes_.reduce(reducers[i], totals[i]);
    builder_.when(splits_ > 1, [&] { join_splits(reducers, totals); }, {}, uniform);
    for (size_t i = 0; i < reducers.size(); ++i) {
      std::vector<Number> results;
      for (const State& state : totals[i].get()) results.push_back(reducers[i].result(state));
      per_row.set(pass.accumulated[i], std::move(results));
    }
  }

  // Each block leaves its totals in memory. The last to do so combines them all, in an order that does not depend on
  // which block that is, and is the only one to go on.
  void join_splits(const std::vector<Reducer>& reducers, const std::vector<Accumulators>& totals) {
    const int rows = layout_.grid.width;
    // No more than the rows of all blocks, and none at all where rows are not split.
    const Size count = layout_.grid_chunks * layout_.grid.chunk() * layout_.splits * min(layout_.splits - 1, 1);
    const auto place = [&](Expr split, size_t row) {
      return ((grid_chunk_ * splits_ + split) * index(layout_.grid.lanes) + lanes_.grid_lane()) * rows +
             static_cast<int>(row);
    };
    std::vector<StateArray> partials;
    partials.reserve(reducers.size());
    for (const Reducer& reducer : reducers)
      partials.push_back(StateArray::in_scratch(reducer, setting_.parameters, count));

    builder_.when(equal(lanes_.row_lane(), 0), [&] {
      for (size_t i = 0; i < reducers.size(); ++i) {
        const std::vector<State> states = totals[i].get();
        for (size_t row = 0; row < states.size(); ++row) partials[i].store(place(split_, row), states[row]);
      }
    });
    leave_unless_last();
    for (size_t i = 0; i < reducers.size(); ++i) {
      totals[i].set(std::vector(rows, reducers[i].identity()));
      builder_.loop("other_split", lanes_.row_lane(), splits_, index(layout_.row.lanes), [&](Expr split) {
        totals[i].add(reducers[i],
                      [&](size_t row) { return partials[i].load(place(split, row), {.is_volatile = true}); });
      });
      lanes_.reduce(reducers[i], totals[i]);
    }
  }

  void leave_unless_last() {
    builder_.call("__threadfence", {});
    builder_.barrier();
    const Expr is_last = builder_.array("is_last", DType::U32, 1, {.is_shared = true});
    builder_.when(equal(lanes_.thread(), 0), [&] {
      const std::vector arguments{setting_.parameters.counters(), convert(grid_chunk_, DType::U32),
                                  convert(splits_, DType::U32)};
      builder_.store(is_last, index(0), {builder_.call("arrives_last", arguments, DType::U32)});
    });
    builder_.when(equal(builder_.load(is_last, index(0)), 0), [&] { builder_.leave(); });
    builder_.call("__threadfence", {});
  }

  void scan_row(const RowPass& pass, const Registers& per_row) {
    const int op = pass.accumulated[0];
    const Reducer reducer(setting_, op);
    const Reducer wide = reducer.widened();
    const Accumulators carry(builder_, {wide.identity()});
    for_each_row_chunk(per_row, [&](Registers& chunk) {
      chunk.evaluate(pass.inputs);
      std::vector<State> running{reducer.of(chunk, 0)};
      for (int point = 1; point < chunk.size(); ++point)
        running.push_back(reducer.combine(running.back(), reducer.of(chunk, point)));
      const auto [before, all] = lanes_.scan(reducer, running.back());
      const State start = reducer.combine(reducer.adopt(carry.get()[0]), before);
      carry.set({wide.combine(carry.get()[0], wide.adopt(all))});
      std::vector<Number> results;
      results.reserve(running.size());
      for (const State& state : running) results.push_back(reducer.result(reducer.combine(start, state)));
      chunk.set(op, std::move(results));
      chunk.store(pass.stores, builder_.truth(true));
    });
  }

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  const KernelLayout& layout_;
  Tier tier_;
  Lanes lanes_;
  Expr splits_, split_, grid_chunk_;
  std::vector<Packet> grid_packets_;
};

void write_rows(scalar::Function& function, Variant& variant, const TileProgram& program,
                std::span<const Buffer> buffers, const KernelLayout& layout, Tier tier) {
  function.most_threads = layout.most_threads;
  Builder builder(function);
  KernelParameters parameters(builder, variant, buffers, program, tier == Tier::General ? DType::I64 : DType::I32);
  const Registers::Setting setting{program, parameters, Processor::Gpu, is_vector(tier)};
  KernelWriter(setting, layout, tier).write();
}

std::vector<Tier> tiers_for(const TileProgram& program) {
  if (program.has_tiles()) return {Tier::Vector, Tier::General};
  if (program.axes.empty()) return {Tier::General};
  if (std::ranges::count(program.ops, TileOp::Kind::Scan, &TileOp::kind) > 0) return {Tier::Scalar, Tier::General};
  if (program.passes_over_row() > 1 && program.axes.back().role == Role::Row)
    return {Tier::VectorOnChip, Tier::ScalarOnChip, Tier::Vector, Tier::General};
  return {Tier::Transposing, Tier::Vector, Tier::Scalar, Tier::General};
}

void require_narrow_indices(const TileProgram& program, std::span<const Buffer> buffers, Requirements& requirements) {
  const auto limit = [&](const Size& size) { requirements.at_most(size, largest_narrow_index); };
  const auto limit_buffer = [&](int number) {
    limit(product(buffers[number].shape) * part_count(buffers[number].dtype));
  };
  std::ranges::for_each(program.index_limits, limit);
  limit(program.extent(Role::Grid));
  limit(program.extent(Role::Row));
  for (const TileOp& op : program.ops)
    if (op.kind == TileOp::Kind::Load) limit_buffer(op.buffer);
  for (const TileStore& store : program.stores) limit_buffer(store.buffer);
}

// A size that the kernel is given may be as large as an `int` parameter likes, as in x[::k].
void require_narrow_arguments(Variant& variant) {
  for (const Argument& argument : variant.arguments) {
    if (argument.kind != Argument::Kind::Size) continue;
    variant.requirements.at_most(argument.size, largest_narrow_index);
    variant.requirements.at_most(-argument.size, largest_narrow_index);
  }
}

}  // namespace

std::vector<Variant> lower_kernel(scalar::Module& module, const std::string& name, const TileProgram& program,
                                  std::span<const Buffer> buffers, bool rarely_run) {
  constexpr std::array tier_names{"transposing", "vector_on_chip", "scalar_on_chip", "vector", "scalar", "general"};
  std::vector<Variant> variants;
  for (const Tier tier : rarely_run ? std::vector{Tier::General} : tiers_for(program)) {
    const bool is_general = tier == Tier::General;
    Variant variant;
    TileProgram flat = addressed(program, buffers, is_general ? Strides::Any : Strides::Dense, variant.requirements);
    if (!is_general) require_narrow_indices(flat, buffers, variant.requirements);
    if (tier == Tier::Transposing) {
      std::optional<TileProgram> tiled = with_transposing_tiles(flat, variant.requirements);
      if (!tiled) continue;
      flat = std::move(*tiled);
    }
    const KernelLayout layout = flat.has_tiles() ? KernelLayout() : choose_layout(flat, buffers, tier, variant);
    const auto is_always_preferred = [&](const Variant& faster) {
      return faster.requirements.follows_from(variant.requirements);
    };
    if (variant.requirements.is_impossible() || std::ranges::any_of(variants, is_always_preferred)) continue;

    scalar::Function& function = module.add_function(text("{}_{}", name, tier_names[static_cast<size_t>(tier)]),
                                                     scalar::Function::Kind::CudaKernel);
    if (flat.has_tiles()) {
      const Geometry geometry =
          tier == Tier::Transposing ? transposing_geometry : choose_geometry(flat, buffers, is_general);
      write_tiles(module, function, variant, flat, buffers, geometry, !is_general);
    } else {
      write_rows(function, variant, flat, buffers, layout, tier);
    }
    remove_dead_code(function);
    place_barriers(function);
    variant.adopt(function);
    if (!is_general) require_narrow_arguments(variant);
    // Only writing it shows whether its constants fit.
    if (variant.requirements.is_impossible())
      module.functions.pop_back();
    else
      variants.push_back(std::move(variant));
  }
  return variants;
}

}  // namespace ingot::codegen::cuda
