#include "codegen/cuda/bins.h"

#include "codegen/lower/arithmetic.h"

namespace ingot::codegen::cuda {
namespace {

constexpr int bytes_of_bins = 32 << 10;
constexpr scalar::Flags uniform{.is_uniform = true};

// The parts of a complex sum have a bin each.
Size count_bins(const Buffer& sums) { return product(sums.shape) * part_count(sums.dtype); }
int count_slots(const Buffer& sums) { return bytes_of_bins / byte_size(real_dtype(sums.dtype)); }

}  // namespace

bool suits_bins(const TileProgram& program) {
  return program.stores[0].combiner == Op::Add && !program.trip.varies() && !program.loads(program.stores[0].buffer);
}

void lay_out_bins(const TileProgram& program, std::span<const Buffer> buffers, KernelLayout& layout, Variant& variant) {
  constexpr int fewest_terms = 1 << 14;
  constexpr int terms_for_a_bin = 4;  // in each block
  const Buffer& sums = buffers[program.stores[0].buffer];
  const Size bins = max(count_bins(sums), 1);
  const Size terms = program.extent(TileAxis::Role::Grid);
  const Size useful_blocks = floor_divide(terms, terms_for_a_bin * bins);
  variant.requirements.at_most(bins, count_slots(sums));
  variant.requirements.at_most(fewest_terms, terms);
  variant.requirements.at_most(min(layout.grid_chunks, multiprocessors), useful_blocks);
  // All blocks run at once.
  variant.blocks = max(min(min(layout.grid_chunks, useful_blocks), layout.resident_blocks * multiprocessors), 1);
  // Lanes whose bins lie side by side share a copy. With one for each such run, a warp's threads meet in no bank.
  const TileAxis& last = program.axes.back();
  const bool has_runs = stride_along(program.stores[0].index[0], last.index) == Size(1);
  const PowerOfTwo run = variant.power_of_two("run", has_runs ? min(last.extent(), warp_size) : 1);
  const Size room = floor_divide(count_slots(sums), bins);
  const Size wanted = floor_divide(warp_size, run.value);
  layout.bin_copies = variant.power_of_two("bin_copies", min(floor_divide(room, 2) + 1, wanted)).value;
  layout.log2_bin_run = run.exponent;
}

void write_binned(const Registers::Setting& setting, const KernelLayout& layout, const Lanes& lanes, Chunks& chunks,
                  Expr block) {
  KernelParameters& parameters = setting.parameters;
  Builder& builder = parameters.builder();
  const int buffer = setting.program.stores[0].buffer;
  const Buffer& sums = parameters.describe(buffer);
  const DType dtype = real_dtype(sums.dtype);
  const Expr bins = builder.array("bins", dtype, count_slots(sums), {.is_shared = true});
  const Expr count = parameters.size(count_bins(sums), "bin_count");
  const Expr copies = parameters.size(layout.bin_copies, "bin_copies");
  const Expr threads = parameters.size(layout.grid.lanes, "grid_lanes");
  const auto slot_of = [&](Expr bin, Expr copy) { return bin * copies + (copy & (copies - 1)); };
  // Only -0 leaves every float as it is.
  const Expr nothing = builder.constant(-0.0, dtype);

  builder.loop("slot", lanes.thread(), count * copies, threads,
               [&](Expr slot) { builder.store(bins, slot, {nothing}); });
  builder.barrier();

  Registers::Setting binned = setting;
  const Expr own_copy = lanes.thread() >> parameters.size(layout.log2_bin_run, "log2_run");
  binned.add_at = [&](Expr bin, Expr term) { builder.call("add_to_bin", {bins, slot_of(bin, own_copy), term}); };
  const auto take_chunk = [&](Expr grid_chunk) {
    chunks.enter(grid_chunk);
    Registers(binned, chunks.grid_packets(), layout.grid.width).store(setting.program.stores, builder.truth(true));
  };
  const Expr blocks = convert(builder.symbol("gridDim.x", {DType::U32}), parameters.index_dtype());
  builder.loop("grid_chunk", block, parameters.size(layout.grid_chunks, "grid_chunks"), blocks, take_chunk, uniform);
  builder.barrier();

  builder.loop("bin", lanes.thread(), count, threads, [&](Expr bin) {
    const scalar::Variable sum = builder.variable("sum", nothing);
    builder.loop("copy", bin, bin + copies, parameters.size(1), [&](Expr copy) {
      const std::vector<Number> both{{dtype, {sum.get()}}, {dtype, {builder.load(bins, slot_of(bin, copy))}}};
      sum.set(lower_elementwise(Op::Add, dtype, both, Processor::Gpu).real());
    });
    // An atomic addition flushes a subnormal, so a sum without terms is not touched.
    const DType word = word_for(dtype);
    builder.when(not_equal(to_bits(sum.get(), word), to_bits(nothing, word)),
                 [&] { builder.call("add_at", {parameters.buffer(buffer), bin, sum.get()}); });
  });
}

}  // namespace ingot::codegen::cuda
