#include "codegen/cuda/preface.h"

#include "codegen/cuda/carried.h"

namespace ingot::codegen::cuda {
namespace {

constexpr int most_warps = 32;  // in a block. With one lane of the grid, the row would have all its threads

// Each warp adds up for itself, and so waits for no other.
void add_up(const Registers::Setting& setting, Registers& results) {
  Builder& builder = setting.parameters.builder();
  const KernelLayout layout{.grid = {.lanes = most_warps},
                            .row = {.lanes = warp_size, .log2_lanes = log2_warp},
                            .row_is_fastest = true,
                            .unrolls = true};
  Lanes lanes(setting.parameters, layout);
  const TileAxis& axis = setting.program.axes[0];
  std::vector<Packet> packets;
  for (int first = 0; first < TileProgram::most_parts; first += warp_size) {
    const Expr part = (lanes.row_lane() + first).named("part");
    packets.push_back({{{axis.index, part}}, part < setting.parameters.size(axis.extent(), "parts")});
  }
  Registers parts(setting, packets, 1, &results);
  const RowPass pass = row_passes(setting.program)[0];
  results.evaluate(pass.per_row);
  parts.evaluate(pass.inputs);
  for (const int op : pass.accumulated) {
    const Reducer reducer(setting, op);
    const Accumulators total(builder, {reducer.identity()});
    for (int point = 0; point < parts.size(); ++point)
      total.add(reducer, [&](size_t) { return reducer.of(parts, point); });
    lanes.reduce(reducer, total);
    results.set(op, {reducer.result(total.get()[0])});
  }
}

}  // namespace

void write_preface(KernelParameters& kernel, const TileProgram& preface) {
  Builder& builder = kernel.builder();
  TileProgram program = preface;
  std::vector<int> loads;  // for a call without parts, at which the kernel before has made the stores
  std::vector<Carried> held;
  for (const TileStore& store : program.stores) {
    const DType dtype = program.ops[store.value].dtype;
    loads.push_back(
        program.add({.kind = TileOp::Kind::Load, .dtype = dtype, .buffer = store.buffer, .index = store.index}));
    held.emplace_back(builder, std::vector{make_constant(builder, 0.0, dtype)});
  }
  KernelParameters parameters = kernel.for_program(program);
  const Registers::Setting setting{program, parameters, Processor::Gpu};
  const std::vector<Packet> one_point{{{}, builder.truth(true)}};

  const auto finish = [&] {
    Registers results(setting, one_point, 1);
    add_up(setting, results);
    const Expr is_first =
        equal(builder.symbol("blockIdx.x", {DType::U32}) | builder.symbol("threadIdx.x", {DType::U32}), 0);
    results.store(program.stores, is_first);
    for (size_t i = 0; i < held.size(); ++i) held[i].set(results.all(program.stores[i].value));
  };
  const auto load = [&] {
    Registers results(setting, one_point, 1);
    results.evaluate(loads);
    for (size_t i = 0; i < held.size(); ++i) held[i].set(results.all(loads[i]));
  };
  builder.when(parameters.size(program.axes[0].extent(), "parts") > 0, finish, load, {.is_uniform = true});
  for (size_t i = 0; i < held.size(); ++i) kernel.hold(program.stores[i].buffer, held[i].get()[0]);
}

}  // namespace ingot::codegen::cuda
