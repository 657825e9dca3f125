#include "codegen/cuda/rows.h"

#include <algorithm>

#include "codegen/cuda/bins.h"
#include "codegen/cuda/block_order.h"
#include "codegen/cuda/blocks.h"
#include "codegen/cuda/preface.h"
#include "codegen/cuda/prefetch.h"
#include "codegen/cuda/scan.h"
#include "codegen/cuda/shares.h"
#include "codegen/cuda/slab_totals.h"
#include "codegen/cuda/slabs.h"
#include "codegen/cuda/strand_stores.h"
#include "codegen/cuda/teams.h"
#include "codegen/cuda/trips.h"
#include "codegen/cuda/walk.h"
#include "codegen/cuda/windows.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

constexpr scalar::Flags uniform{.is_uniform = true};

class KernelWriter {
 public:
  KernelWriter(const Registers::Setting& setting, const KernelLayout& layout)
      : setting_(setting), layout_(layout), lanes_(setting.parameters, layout), chunks_(setting, layout, lanes_) {
    if (program_.has(TileOp::Kind::Scan) && !layout.walks) scan_.emplace(setting, layout, lanes_, chunks_);
  }

  void write(const TileProgram* preface) {
    const Expr block = scan_ ? scan_->begin()
                             : convert(builder_.symbol("blockIdx.x", {DType::U32}), setting_.parameters.index_dtype());
    if (program_.share.varies()) return write_totals(block.named("share"));
    if (layout_.bin_copies != 0) {
      if (preface != nullptr) write_preface(setting_.parameters, *preface);
      return write_binned(setting_, layout_, lanes_, chunks_, block);
    }
    block_ = place_of_block(block, program_, layout_, setting_.parameters);
    if (layout_.is_in_pieces) {
      if (preface != nullptr) write_preface(setting_.parameters, *preface);
      return write_windows(setting_, layout_, lanes_, block_);
    }
    chunks_.enter(block_.grid_chunk);
    if (layout_.is_in_parts) return write_part(preface);
    begin_with(preface);
    if (layout_.has_interior)
      return builder_.when(is_interior(), [&] { write_interior(); }, [&] { write_chunk(); }, uniform);
    program_.trip.varies() ? write_trips(setting_, grid_packets_[0], chunks_.grid_start() + lanes_.grid_lane())
                           : write_chunk();
  }

 private:
  Expr index(const Size& size, const std::string& name = {}) { return setting_.parameters.size(size, name); }

  Expr splits() { return index(layout_.splits_in_round, "splits"); }

  // The grid's loads go first, and wait for memory together with those of the preface. The builder makes none again.
  void begin_with(const TileProgram* preface) {
    if (preface == nullptr) return;
    if (!program_.trip.varies()) load_grid_before(*preface);
    write_preface(setting_.parameters, *preface);
  }

  void load_grid_before(const TileProgram& preface) {
    std::vector<int> loads;
    for (int number = 0; number < std::ssize(program_.ops); ++number) {
      const TileOp& op = program_.ops[number];
      if (op.kind == TileOp::Kind::Load && !op.varies && op.operands.empty() && !preface.stores_to(op.buffer))
        loads.push_back(number);
    }
    Registers(setting_, grid_packets_, layout_.grid.width).evaluate(loads);
  }

  Expr is_interior() {
    const Size last_start = program_.extent(Role::Grid) - widest_rim - layout_.grid.chunk();
    return (chunks_.grid_start() >= widest_rim) & (chunks_.grid_start() <= index(last_start, "last_inner_start"));
  }

  void write_interior() {
    Registers::Setting inner = setting_;
    for (const TileOp& op : program_.ops)
      if (holds_but_for_rim(op.guard, program_.axes[0].index)) inner.known_guards.insert(op.guard);
    std::vector<Packet> packets = grid_packets_;
    for (Packet& packet : packets) packet.exists = builder_.truth(true);
    Registers(inner, packets, layout_.grid.width).store(program_.stores, builder_.truth(true));
  }

  void write_chunk() {
    Registers per_row(setting_, grid_packets_, layout_.grid.width);
    if (layout_.orders_strands) return store_with_strands(setting_, layout_, lanes_, per_row, chunks_.grid_start());
    if (layout_.is_in_slabs) return write_slab(setting_, layout_, lanes_, chunks_, per_row);
    if (layout_.walks) return write_column_walk(setting_, layout_, lanes_, chunks_, per_row);
    if (scan_) {
      scan_->write(block_, per_row);
    } else if (layout_.is_on_chip) {
      Registers row = chunks_.along(index(0), per_row);
      chunks_.load(row, index(0));
      prefetch_after(block_.grid_chunk, setting_, layout_, lanes_);
      make_passes(per_row, &row);
    } else if (layout_.is_in_teams) {
      write_team(setting_, layout_, lanes_, chunks_, block_, per_row);
    } else {
      make_passes(per_row, nullptr);
    }
    const Expr is_writer =
        ends_in_independent_stores(program_, layout_.passes) ? equal(block_.split, 0) : builder_.truth(true);
    per_row.store(final_stores(program_), is_writer & equal(lanes_.row_lane(), 0));
  }

  void write_part(const TileProgram* preface) {
    const RowPass& pass = layout_.passes[0];
    const Expr start = block_.split * index(layout_.row.chunk(), "row_step");
    Registers per_row(setting_, grid_packets_, 1);
    Registers chunk = chunks_.along(start, per_row);
    chunks_.load(chunk, start);
    begin_with(preface);
    per_row.evaluate(pass.per_row);
    const Tallies tallies(setting_, pass, layout_.grid.width);
    tallies.take(chunks_, chunk, start);
    tallies.reduce(lanes_);
    store_part(tallies);
  }

  void write_totals(Expr share) {
    if (layout_.is_in_slabs) return write_slab_totals(setting_, layout_, lanes_, chunks_, share);
    block_ = {share, index(0)};
    write_share(setting_, layout_, lanes_, chunks_, share,
                [&](Registers& per_row, Registers& row) { make_passes(per_row, &row); });
  }

  void make_passes(Registers& per_row, Registers* on_chip) {
    for (int number = 0; number < std::ssize(layout_.passes); ++number) reduce_row(number, per_row, on_chip);
  }

  // Where rows are split, each pass has a round of its own, and later rounds find its totals in memory.
  void reduce_row(int number, Registers& per_row, Registers* on_chip) {
    const RowPass& pass = layout_.passes[number];
    per_row.evaluate(pass.per_row);
    const Tallies tallies(setting_, pass, layout_.grid.width);
    const auto take = [&](Registers& chunk, Expr start) { tallies.take(chunks_, chunk, start); };
    const auto stream = [&](Expr start) { chunks_.take_chunk(start, per_row, take); };
    const Exchange exchange(setting_.parameters, layout_, lanes_, block_, tallies);
    const bool is_last = number == std::ssize(layout_.passes) - 1;
    const bool joins = layout_.splits != 1 && !(is_last && ends_in_independent_stores(program_, layout_.passes));
    const auto end_round = [&] {
      exchange.post(index(0));
      builder_.leave();
    };
    builder_.when(
        is_last ? builder_.truth(true) : index(layout_.round, "round") <= number,
        [&] {
          on_chip != nullptr ? take(*on_chip, index(0))
                             : chunks_.for_each_of_row(block_.split, goes_backwards(number), stream);
          chunks_.for_each_of_tail(block_.split, per_row, take);
          joins ? exchange.join([&] { leave_part(tallies); }) : tallies.reduce(lanes_);
          if (!is_last) builder_.when(splits() > 1, end_round, {}, uniform);
        },
        [&] { exchange.take(index(0)); }, uniform);
    tallies.finish(per_row);
  }

  void store_part(const Tallies& tallies) {
    Packet packet = grid_packets_[0];
    packet.coordinates[program_.part] = block_.split;
    Registers part(setting_, {packet}, 1);
    tallies.finish(part);
    part.store(stores_of_parts(program_), equal(lanes_.row_lane(), 0));
  }

  void leave_part(const Tallies& tallies) {
    if (!program_.part.varies()) return;
    const auto leave = [&] {
      store_part(tallies);
      builder_.leave();
    };
    builder_.when(index(TileAxis{program_.part}.extent(), "parts") > 0, leave, {}, uniform);
  }

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  const KernelLayout& layout_;
  Lanes lanes_;
  Chunks chunks_;
  const std::vector<Packet>& grid_packets_ = chunks_.grid_packets();
  std::optional<Scan> scan_;
  Block block_;
};

}  // namespace

void write_rows(scalar::Function& function, Variant& variant, const TileProgram& program, const TileProgram* preface,
                std::span<const Buffer> buffers, const KernelLayout& layout, Tier tier, IndexWidth width) {
  function.most_threads = layout.most_threads;
  function.resident_blocks = layout.resident_blocks;
  Builder builder(function);
  KernelParameters parameters(builder, variant, buffers, program, width == IndexWidth::Wide ? DType::I64 : DType::I32);
  const Registers::Setting setting{program,
                                   parameters,
                                   Processor::Gpu,
                                   is_vector(tier),
                                   width == IndexWidth::WideOffsets,
                                   layout.predicates_stores,
                                   {},
                                   layout.shifts};
  KernelWriter(setting, layout).write(preface);
}

}  // namespace ingot::codegen::cuda
