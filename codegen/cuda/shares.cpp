#include "codegen/cuda/shares.h"

#include "codegen/cuda/prefetch.h"

namespace ingot::codegen::cuda {
namespace {

class ShareWriter {
 public:
  ShareWriter(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks)
      : setting_(setting), layout_(layout), lanes_(lanes), chunks_(chunks) {}

  void write(Expr share, const RowWork& work) {
    for_each_chunk_of(share, setting_, layout_, [&](Expr grid_chunk) { write_chunk(grid_chunk, work); });
    store_totals(share);
  }

 private:
  Expr index(const Size& size, const std::string& name = {}) { return setting_.parameters.size(size, name); }

  void write_chunk(Expr grid_chunk, const RowWork& work) {
    chunks_.enter(grid_chunk);
    Registers per_row(setting_, chunks_.grid_packets(), layout_.grid.width);
    Registers row = chunks_.along(index(0), per_row);
    chunks_.load(row, index(0));
    prefetch_after(grid_chunk, setting_, layout_, lanes_);
    work(per_row, row);
    for (const Total& total : totals_) {
      chunks_.evaluate(row, index(0), program_.ops[total.store.value].operands);
      total.add(row);
    }
    per_row.store(final_stores(program_), equal(lanes_.row_lane(), 0));
  }

  void store_totals(Expr share) {
    const int width = layout_.row.width;
    const KernelLayout turned{.grid = layout_.row,
                              .row = layout_.grid,
                              .row_is_fastest = !layout_.row_is_fastest,
                              .most_threads = layout_.most_threads};
    Lanes across_rows(setting_.parameters, turned);
    const std::vector<Packet> packets =
        chunks_.packets_of(TileAxis::Role::Row, index(0), {{{program_.share, share}}, builder_.truth(true)});
    for (const auto& [store, reducer, columns] : totals_) {
      const std::vector<State> states = columns.get();
      for (auto first = states.begin(); const Packet& packet : packets) {
        const Accumulators sums(builder_, {first, first + width});
        first += width;
        across_rows.reduce(reducer, sums);
        Registers finished(setting_, {packet}, width);
        finished.set(store.value, reducer.results(sums.get()));
        finished.store({&store, 1}, equal(lanes_.grid_lane(), 0));
      }
    }
  }

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  const KernelLayout& layout_;
  Lanes& lanes_;
  Chunks& chunks_;
  std::vector<Total> totals_ = totals_of(setting_, layout_.row.packets* layout_.row.width);
};

}  // namespace

void Total::add(const Registers& points) const {
  columns.add(reducer, [&](size_t point) { return reducer.of(points, static_cast<int>(point)); });
}

std::vector<Total> totals_of(const Registers::Setting& setting, int points) {
  std::vector<Total> totals;
  for (const TileStore& store : setting.program.stores) {
    if (setting.program.ops[store.value].kind != TileOp::Kind::Total) continue;
    const Reducer reducer(setting, store.value);
    totals.push_back({store, reducer, {setting.parameters.builder(), std::vector(points, reducer.identity())}});
  }
  return totals;
}

void for_each_chunk_of(Expr share, const Registers::Setting& setting, const KernelLayout& layout,
                       const std::function<void(Expr grid_chunk)>& visit) {
  KernelParameters& parameters = setting.parameters;
  const Expr shares = parameters.size(TileAxis{setting.program.share}.extent(), "shares");
  parameters.builder().loop("grid_chunk", share, parameters.size(layout.grid_chunks, "grid_chunks"), shares, visit,
                            {.is_uniform = true});
}

void write_share(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, Chunks& chunks,
                 Expr share, const RowWork& work) {
  ShareWriter(setting, layout, lanes, chunks).write(share, work);
}

}  // namespace ingot::codegen::cuda
