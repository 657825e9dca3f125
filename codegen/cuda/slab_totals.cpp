#include "codegen/cuda/slab_totals.h"

#include <algorithm>
#include <utility>

#include "codegen/cuda/shares.h"
#include "codegen/cuda/slabs.h"
#include "codegen/cuda/walk.h"
#include "codegen/lower/addressing.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

// What the threads compute down the columns.
std::vector<int> results_down_columns(const TileProgram& program) {
  std::vector<int> results;
  for (const TileStore& store : program.stores) {
    const TileOp& op = program.ops[store.value];
    if (store.varies) results.push_back(op.kind == TileOp::Kind::Total ? op.operands[0] : store.value);
  }
  return results;
}

// What that needs of each row's walk.
std::vector<int> handed_over(const TileProgram& program) {
  const auto is_of_a_row = [&](int op) {
    const auto is_along = [&](const Size& axis) { return program.varies_along(op, axis); };
    return !program.ops[op].varies &&
           (program.ops[op].phase > 0 || std::ranges::any_of(program.indices_with(Role::Grid), is_along));
  };
  const std::vector<int> results = results_down_columns(program);
  std::vector<int> ops;
  std::ranges::copy_if(program.sources_of({results.begin(), results.end()}, is_of_a_row), std::back_inserter(ops),
                       is_of_a_row);
  return ops;
}

std::vector<RowPass> only_reductions(std::vector<RowPass> passes) {
  std::erase_if(passes, [](const RowPass& pass) { return pass.accumulated.empty(); });
  for (RowPass& pass : passes) pass.stores.clear();
  return passes;
}

class SlabTotalsWriter {
 public:
  SlabTotalsWriter(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks)
      : setting_(setting), layout_(layout), lanes_(lanes), chunks_(chunks) {}

  void write(Expr share) {
    for_each_chunk_of(share, setting_, layout_, [&](Expr grid_chunk) {
      chunks_.enter(grid_chunk);
      slab_.fetch();
      slab_.for_walkers([&] { walk(); });
      // Results take the place of what the walks read.
      if (!layout_.passes.back().stores.empty()) builder_.barrier();
      slab_.store(go_down_column());
      builder_.barrier();
    });
    for (const Total& total : totals_) {
      join_lines(total);
      Registers finished(setting_, {{{{program_.share, share}, {row_axis_.index, column_}}, equal(line_, 0)}}, 1);
      finished.set(total.store.value, total.reducer.results(total.columns.get()));
      finished.store({&total.store, 1}, builder_.truth(true));
    }
  }

 private:
  // One part of a number that is handed over, for each row of the slab.
  struct SharedPart {
    Expr words;
    DType dtype;
  };

  Expr index(const Size& size, const std::string& name = {}) const { return parameters_.size(size, name); }
  Expr lines() const { return index(lines_, "lines"); }

  void walk() {
    Registers per_row(setting_, chunks_.grid_packets(), 1);
    Walk(setting_, lanes_, chunks_, slab_.shelves(), per_row).write(only_reductions(layout_.passes), {});
    const std::vector<int> ops = handed_over(program_);
    per_row.evaluate(ops);
    for (const int op : ops) {
      for (const Expr part : per_row.at(op, 0).parts) {
        const Expr words = builder_.array("of_row", word_for(part.dtype()), usual_threads, {.is_shared = true});
        builder_.when(equal(lanes_.row_lane(), 0),
                      [&] { builder_.store(words, lanes_.grid_lane(), {to_bits(part, words.dtype())}); });
        of_rows_[op].push_back({words, part.dtype()});
      }
    }
  }

  // It counts its trips beforehand, so that they can be unrolled.
  Shelves::Contents go_down_column() {
    const Expr rows = minimum(index(layout_.grid.lanes, "grid_lanes"),
                              index(program_.extent(Role::Grid), "grid_size") - chunks_.grid_start());
    const Expr trips = parameters_.quotient(select(line_ < lines(), rows + lines() - 1 - line_, 0), lines_);
    const Shelves shelves = slab_.shelves().at(
        [&](Expr row, const Registers&, int) { return row * index(slab_.shape().pitch(), "pitch") + column_; });
    Shelves::Contents results;
    builder_.loop("trip", index(0), trips.named("trips"), index(1), [&](Expr trip) {
      const Expr row = (line_ + trip * lines()).named("row");
      Registers point = point_in(row);
      shelves.recall(row, point);
      point.evaluate(results_down_columns(program_));
      for (const Total& total : totals_) total.add(point);
      results = shelves.put(layout_.passes.back().stores, row, point);
    });
    return results;
  }

  // With what is handed over.
  Registers point_in(Expr row) const {
    const std::vector<TileAxis> grid = program_.axes_with(Role::Grid);
    const std::vector<Expr> coordinates = coordinates_at(chunks_.grid_start() + row, grid, parameters_);
    Packet packet{{{row_axis_.index, column_}}, builder_.truth(true)};
    for (size_t axis = 0; axis < grid.size(); ++axis) packet.coordinates[grid[axis].index] = coordinates[axis];
    Registers point(setting_, {packet}, 1);
    for (const auto& [op, parts] : of_rows_) {
      Number value{program_.ops[op].dtype};
      for (const auto& [words, dtype] : parts) value.parts.push_back(from_bits(builder_.load(words, row), dtype));
      point.set(op, {value});
    }
    return point;
  }

  // In a tree, which ends in the first. The shelves are free by now.
  void join_lines(const Total& total) const {
    int64_t bytes = 0;
    const StateArray board(total.reducer.identity(), [&](DType element) {
      const int64_t offset = std::exchange(bytes, bytes + int64_t{usual_threads} * byte_size(element));
      return builder_.pooled_array("board", element, usual_threads, offset, {.is_shared = true});
    });
    const auto join = [&](Expr level) {
      const Expr distance = 1 << level;
      builder_.break_if(distance >= lines());
      board.store(lanes_.thread(), total.columns.get()[0]);
      const Expr exists = line_ + distance < lines();
      const State other = board.load(lanes_.thread() + select(exists, distance, 0) * index(row_axis_.extent()));
      total.columns.add(total.reducer, [&](size_t) { return select(exists, other, total.reducer.identity()); });
    };
    builder_.loop("level", index(0), lines(), index(1), join, {.is_uniform = true, .may_break = true});
  }

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  KernelParameters& parameters_ = setting_.parameters;
  Builder& builder_ = parameters_.builder();
  const KernelLayout& layout_;
  Lanes& lanes_;
  Chunks& chunks_;
  const TileAxis& row_axis_ = program_.axes.back();
  Size lines_ = max(floor_divide(usual_threads, max(row_axis_.extent(), 1)), 1);
  Expr line_ = parameters_.digits(lanes_.thread(), row_axis_.extent()).slow.named("line");
  Expr column_ = (lanes_.thread() - line_ * index(row_axis_.extent())).named("column");
  Slab slab_{setting_, layout_, lanes_, chunks_};
  std::vector<Total> totals_ = totals_of(setting_, 1);
  std::map<int, std::vector<SharedPart>> of_rows_;  // by op
};

}  // namespace

void lay_out_slab_totals(const TileProgram& program, const KernelLayout& layout, Variant& variant) {
  // More would leave room for fewer blocks.
  constexpr int most_bytes_of_a_row = 48;
  int bytes = 0;
  for (const int op : handed_over(program)) bytes += std::max(byte_size(program.ops[op].dtype), 4);
  variant.requirements.at_most(bytes, most_bytes_of_a_row);
  // Other rows are as quick in registers.
  constexpr int shortest = 17;
  constexpr int longest_if_stored = 64;
  const Size row = program.extent(Role::Row);
  variant.requirements.at_most(shortest, row);
  variant.requirements.at_most(row, layout.passes.back().stores.empty() ? usual_threads : longest_if_stored);
  variant.threads = usual_threads;
}

void write_slab_totals(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks,
                       Expr share) {
  SlabTotalsWriter(setting, layout, lanes, chunks).write(share);
}

}  // namespace ingot::codegen::cuda
