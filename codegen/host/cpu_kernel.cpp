#include "codegen/host/cpu_kernel.h"

#include <algorithm>
#include <bit>

#include "codegen/host/cpu_passes.h"
#include "codegen/host/cpu_tiles.h"
#include "codegen/lower/addressing.h"
#include "ir/strips.h"

namespace ingot::codegen::host {
namespace {

using Role = TileAxis::Role;
using scalar::Code;

// A task repays the cost of waking a thread, and there are enough of them to even out. Neither figure depends on the
// number of threads, so neither does the order of a sum.
constexpr int64_t points_per_task = 1 << 15;
constexpr int64_t most_tasks = 256;
constexpr int64_t enough_items = 64;

Size tasks_for(const Size& items, const Size& points) {
  return min(min(items, most_tasks), ceil_divide(points, points_per_task));
}

void for_each_item_of_task(KernelParameters& parameters, const Size& items, const Size& tasks,
                           const std::function<void(Expr)>& body) {
  const auto first_item = [&](Expr task) {
    return divide_nonnegative(Code::Divide, task * parameters.size(items, "items"),
                              parameters.size(max(tasks, 1), "tasks"));
  };
  parameters.builder().loop("item", first_item(parameters.task()), first_item(parameters.task() + 1),
                            parameters.size(1), body);
}

void write_packs(const TileProgram& program, int lanes, Builder& builder, Variant& variant,
                 std::span<const Buffer> buffers) {
  KernelParameters parameters(builder, variant, buffers, program, DType::I64);
  const Size grid = variant.abbreviated("grid", program.extent(Role::Grid));
  const Size packs = ceil_divide(grid, lanes);
  variant.blocks = tasks_for(packs, grid * elements_of_a_member(program));
  for_each_item_of_task(parameters, packs, variant.blocks, [&](Expr number) {
    const Expr members = lanes == 1 ? builder.integer(1) : minimum(parameters.size(grid) - number * lanes, lanes);
    write_pack({program, parameters, Processor::Cpu}, {lanes, members}, number * lanes);
  });
}

// An *item* of work is a stretch of the grid and a share of its rows. Where rows are shared out, a second round of the
// kernel combines the shares.
class KernelWriter {
 public:
  KernelWriter(TileProgram program, Builder& builder, Variant& variant, std::span<const Buffer> buffers)
      : program_(std::move(program)),
        builder_(builder),
        variant_(variant),
        parameters_(builder, variant, buffers, program_, DType::I64) {}

  void write() {
    wraps_.take_from(program_);
    if (program_.passes_over_row() == 1 && !program_.has(TileOp::Kind::Scan)) {
      const Size by_row = floor_divide(row_ * stretch_points_, points_per_task);
      splits_ = max(min(min(floor_divide(enough_items, max(grid_stretches_, 1)), by_row), row_stretches_), 1);
    }
    variant_.rounds = min(splits_, 2);
    const Size round = splits_ == 1 ? 0 : Variant::round_variable();
    const Size shares = splits_ + round * (1 - splits_);
    const Size items = grid_stretches_ * shares;
    const Size points = grid_ * max(row_ * (1 - round), 1);
    variant_.blocks = tasks_for(items, points);

    if (program_.stores[0].combiner) variant_.blocks = min(variant_.blocks, 1);

    is_joining_ = not_equal(index(round, "round"), 0);
    for_each_item_of_task(parameters_, items, variant_.blocks, [&](Expr item) {
      const auto [number, share] = parameters_.digits(item, shares, "shares");
      write_item(number, share);
    });
  }

 private:
  Expr index(const Size& size, const std::string& name = {}) { return parameters_.size(size, name); }

  void write_item(Expr number, Expr share) {
    const Stretch grid = cuts_.grid.at(number, parameters_);
    PassWriter passes(setting_, cuts_, wraps_, grid);
    for (int pass = 0; pass < program_.passes_over_row(); ++pass) {
      passes.begin_pass();
      builder_.when(~is_joining_, [&] {
        const auto first = [&](Expr of) {
          return divide_nonnegative(Code::Divide, of * index(row_stretches_, "row_stretches"),
                                    index(splits_, "splits"));
        };
        builder_.loop("stretch", first(share), first(share + 1), index(1),
                      [&](Expr row) { passes.sweep(cuts_.row.at(row, parameters_)); });
      });
    }
    builder_.when(index(splits_) > 1, [&] {
      for (const auto& [op, reduction] : passes.reductions()) exchange_shares(reduction, grid, number, share);
    });
    builder_.when(is_joining_ | equal(index(splits_), 1), [&] { passes.store_results(); });
  }

  void exchange_shares(const PassWriter::Reduction& reduction, const Stretch& grid, Expr number, Expr share) {
    const Size count = grid_stretches_ * splits_ * stretch_points_ * min(splits_ - 1, 1);
    const StateArray shares = StateArray::in_scratch(reduction.reducer, parameters_, count);
    const auto place = [&](Expr of, Expr i) {
      return (number * index(splits_) + of) * index(stretch_points_, "points") + i;
    };
    const auto join = [&](Expr other) {
      grid.for_each_number([&](Expr i) { reduction.add(i, shares.load(place(other, i))); });
    };
    builder_.when(
        is_joining_, [&] { builder_.loop("share", index(0), index(splits_), index(1), join); },
        [&] { grid.for_each_number([&](Expr i) { shares.store(place(share, i), reduction.totals.load(i)); }); });
  }

  TileProgram program_;
  Builder& builder_;
  Variant& variant_;
  KernelParameters parameters_;
  Registers::Setting setting_{program_, parameters_, Processor::Cpu};
  Size grid_ = variant_.abbreviated("grid", program_.extent(Role::Grid));
  Size row_ = variant_.abbreviated("row", program_.extent(Role::Row));
  Cuts cuts_ = cut_into_stretches(program_, row_);
  Size grid_stretches_ = variant_.abbreviated("grid_stretches", cuts_.grid.count());
  Size row_stretches_ = variant_.abbreviated("row_stretches", cuts_.row.count());
  Size stretch_points_ = variant_.abbreviated("stretch_points", cuts_.grid.points());
  Wraps wraps_;
  Size splits_ = 1;
  Expr is_joining_;
};

// Only parameters can promise that pointers do not overlap, so a task unpacks its words and calls the kernel.
const scalar::Function& add_task(scalar::Module& module, const Variant& variant) {
  const scalar::Function& kernel = *variant.function;
  scalar::Function& task = module.add_function(kernel.name + "_task", scalar::Function::Kind::Internal);
  Builder builder(task);
  const Expr words = builder.parameter("arguments", scalar::Type::pointer(DType::I64, true));
  const Expr number = builder.parameter("task", {DType::I64});
  builder.parameter("task_count", {DType::I64});
  std::vector<Expr> arguments;
  for (const scalar::Instruction* parameter : kernel.parameters) {
    const int64_t position = std::ssize(arguments);
    const Expr word = variant.arguments[position].kind == Argument::Kind::Task
                          ? number
                          : builder.load(words, builder.integer(position));
    arguments.push_back(parameter->type.is_pointer ? convert(word, parameter->type)
                                                   : from_bits(word, parameter->type.element));
  }
  builder.call(kernel.name, arguments);
  return task;
}

using Writer = std::function<void(Builder&, Variant&)>;

Variant write_variant(scalar::Module& module, const std::string& name, bool is_fallback, const Writer& write) {
  scalar::Function& function = module.add_function(name, scalar::Function::Kind::CpuKernel);
  function.is_fallback = is_fallback;
  Builder builder(function);
  Variant variant;
  write(builder, variant);
  remove_dead_code(function);
  variant.adopt(function);
  variant.function = &add_task(module, variant);
  return variant;
}

// Members are loaded singly whatever their strides, so the variants differ only in their lanes.
std::vector<Variant> lower_tiles(scalar::Module& module, const std::string& name, const TileProgram& program,
                                 std::span<const Buffer> buffers) {
  constexpr uint64_t most_lanes = 16;
  const auto writer = [&](int lanes) -> Writer {
    return [&, lanes](Builder& builder, Variant& variant) {
      write_packs(addressed(program, buffers, Strides::Any, variant.requirements), lanes, builder, variant, buffers);
    };
  };
  int64_t bytes = 1;
  const Variant single = write_variant(module, name + "_single", false, [&](Builder& builder, Variant& variant) {
    writer(1)(builder, variant);
    for (const scalar::Instruction* instruction : builder.function().body)
      if (instruction->code == Code::Array) bytes += instruction->integer() * byte_size(instruction->type.element);
  });
  const auto fitting = static_cast<uint64_t>(Cuts::most_stack_bytes / bytes);
  const auto lanes = static_cast<int>(std::bit_floor(std::min(fitting, most_lanes)));
  const Size surplus = program.extent(Role::Grid) - std::max(lanes / 4, 1) - 1;
  if (lanes <= 1 || provably_nonnegative(-surplus - 1)) return {single};
  Variant packed = write_variant(module, name + "_packed", false, writer(lanes));
  packed.requirements.at_most(0, surplus);
  return {packed, single};
}

}  // namespace

std::vector<Variant> lower_kernel(scalar::Module& module, const std::string& name, const TileProgram& program,
                                  std::span<const Buffer> buffers, bool rarely_run) {
  if (program.has_tiles()) return lower_tiles(module, name, program, buffers);
  std::vector<Variant> variants;
  for (const auto& [strides, suffix] :
       {std::pair(Strides::Dense, "_dense"), std::pair(Strides::ColumnMajor, "_column_major"),
        std::pair(Strides::ChannelsLast, "_channels_last"), std::pair(Strides::Pitched, "_pitched"),
        std::pair(Strides::Any, "_general")}) {
    if (rarely_run && strides != Strides::Any) continue;
    if (strides == Strides::ColumnMajor && !gains_from_column_major(program, buffers)) continue;
    if (strides == Strides::ChannelsLast && !gains_from_channels_last(program, buffers)) continue;
    if (strides == Strides::Pitched && !gains_from_pitches(program, buffers)) continue;
    if (!variants.empty() && variants[0].requirements.follows_from({})) break;
    variants.push_back(
        write_variant(module, name + suffix, strides == Strides::Any, [&](Builder& builder, Variant& variant) {
          TileProgram flat = addressed(strides == Strides::Dense ? with_strips_unrolled(program) : program, buffers,
                                       strides, variant.requirements);
          KernelWriter(std::move(flat), builder, variant, buffers).write();
        }));
  }
  return variants;
}

}  // namespace ingot::codegen::host
