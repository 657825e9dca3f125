#include "codegen/host/cpu_kernel.h"

#include <algorithm>

#include "codegen/lower/addressing.h"
#include "codegen/lower/reducer.h"
#include "codegen/lower/row_pass.h"
#include "ir/tile_copy.h"

namespace ingot::codegen::host {
namespace {

using Role = TileAxis::Role;
using scalar::Code;

// A task repays the cost of waking a thread, and there are enough of them to even out. Neither figure depends on the
// number of threads, so neither does the order of a sum.
constexpr int64_t points_per_task = 1 << 15;
constexpr int64_t most_tasks = 256;
constexpr int64_t enough_items = 64;
// Stretches of the unit-stride axis.
constexpr int64_t map_stretch = 4096;
constexpr int64_t column_stretch = 512;
// A stretch of a row is summed in its own type, and the stretches in 64 bits.
constexpr int64_t row_stretch = 1024;
constexpr int64_t strided_row_stretch = 64;

// The axes of one role, with the last cut into stretches.
struct Stretches {
  std::vector<TileAxis> axes;
  int64_t length;

  Size count() const {
    Size count = 1;
    for (const TileAxis& axis : cut_axes()) count = count * axis.extent();
    return count;
  }

  std::vector<TileAxis> cut_axes() const {
    std::vector<TileAxis> cut = axes;
    if (!cut.empty()) cut.back().index = Size::index("stretch", ceil_divide(axes.back().extent(), length));
    return cut;
  }
};

// One of those stretches.
struct Stretch {
  Packet first;
  std::optional<Size> axis;
  Expr length;

  void place(Packet& point, Expr step) const {
    for (const auto& [index, coordinate] : first.coordinates)
      point.coordinates[index] = index == axis ? coordinate + step : coordinate;
  }
};

// An *item* of work is a stretch of the grid and a share of its rows. Where rows are shared out, a second round of the
// kernel combines the shares.
class KernelWriter {
 public:
  KernelWriter(const Registers::Setting& setting, Variant& variant) : setting_(setting), variant_(variant) {}

  void write() {
    if (passes_.size() == 1 && !is_scan()) {
      const Size by_row =
          floor_divide(program_.extent(Role::Row) * min(program_.extent(Role::Grid), grid_.length), points_per_task);
      splits_ = max(min(min(floor_divide(enough_items, max(grid_.count(), 1)), by_row), row_.count()), 1);
    }
    variant_.rounds = min(splits_, 2);
    const Size round = splits_ == 1 ? 0 : Variant::round_variable();
    const Size shares = splits_ + round * (1 - splits_);
    const Size items = grid_.count() * shares;
    const Size points = program_.extent(Role::Grid) * max(program_.extent(Role::Row) * (1 - round), 1);
    variant_.blocks = min(min(items, most_tasks), ceil_divide(points, points_per_task));

    if (program_.stores[0].combiner) variant_.blocks = min(variant_.blocks, 1);

    is_joining_ = not_equal(index(round, "round"), 0);
    const Expr task = setting_.parameters.task();
    const auto first_item = [&](Expr of) {
      return divide_nonnegative(Code::Divide, of * index(items, "items"), index(max(variant_.blocks, 1), "tasks"));
    };
    builder_.loop("item", first_item(task), first_item(task + 1), index(1), [&](Expr item) {
      const Expr number = divide_nonnegative(Code::Divide, item, index(shares, "shares"));
      write_item(number, item - number * index(shares));
    });
  }

 private:
  struct Reduction {
    Reducer reducer;
    StateArray totals;
  };

  bool is_scan() const { return program_.has(TileOp::Kind::Scan); }
  Expr index(const Size& size, const std::string& name = {}) { return setting_.parameters.size(size, name); }
  void count_to(const std::string& name, Expr end, const std::function<void(Expr)>& body) {
    builder_.loop(name, index(0), end, index(1), body);
  }

  Stretch stretch(const Stretches& stretches, Expr number) {
    Stretch result{{{}, builder_.truth(true)}, {}, index(1)};
    if (stretches.axes.empty()) return result;
    std::vector<Expr> coordinates = coordinates_at(number, stretches.cut_axes(), setting_.parameters);
    const TileAxis& last = stretches.axes.back();
    const bool is_whole = provably_nonnegative(stretches.length - last.extent());
    coordinates.back() = is_whole ? index(0) : coordinates.back() * stretches.length;
    for (size_t axis = 0; axis < coordinates.size(); ++axis)
      result.first.coordinates[stretches.axes[axis].index] = coordinates[axis];
    result.axis = last.index;
    if (stretches.length > 1) result.length = minimum(index(last.extent()) - coordinates.back(), stretches.length);
    return result;
  }

  // The point `i` of the grid's stretch, knowing the reductions that are finished.
  Registers registers_at(Packet point, const Stretch& grid, Expr i, size_t finished_passes) {
    grid.place(point, i);
    Registers registers(setting_, {point}, 1);
    for (const RowPass& pass : std::span(passes_).first(finished_passes)) {
      for (const int op : pass.accumulated) {
        const Reduction& reduction = reductions_.at(op);
        registers.set(op, {reduction.reducer.result(reduction.totals.load(i))});
      }
    }
    return registers;
  }

  void write_item(Expr number, Expr share) {
    const Stretch grid = stretch(grid_, number);
    for (size_t pass = 0; pass < passes_.size(); ++pass) {
      for (const int op : passes_[pass].accumulated) {
        const Reducer reducer = Reducer(setting_, op).widened();
        const Reduction& reduction =
            reductions_.emplace(op, Reduction{reducer, StateArray::local(reducer, "totals", grid_.length)})
                .first->second;
        count_to("i", grid.length, [&](Expr i) { reduction.totals.store(i, reducer.identity()); });
      }
      builder_.when(~is_joining_, [&] {
        const auto first = [&](Expr of) {
          return divide_nonnegative(Code::Divide, of * index(row_.count(), "row_stretches"), index(splits_, "splits"));
        };
        builder_.loop("stretch", first(share), first(share + 1), index(1),
                      [&](Expr row) { write_stretch(pass, grid, stretch(row_, row)); });
      });
    }
    builder_.when(index(splits_) > 1, [&] { exchange_shares(grid, number, share); });
    builder_.when(is_joining_ | equal(index(splits_), 1), [&] {
      count_to("i", grid.length, [&](Expr i) {
        registers_at(grid.first, grid, i, passes_.size()).store(final_stores(program_), builder_.truth(true));
      });
    });
  }

  void write_stretch(size_t number, const Stretch& grid, const Stretch& row) {
    const RowPass& pass = passes_[number];
    std::vector<Reduction> running;
    for (const int op : pass.accumulated) {
      const Reducer reducer(setting_, op);
      running.push_back(is_scan() ? reductions_.at(op)
                                  : Reduction{reducer, StateArray::local(reducer, "running", grid_.length)});
      if (!is_scan()) count_to("i", grid.length, [&](Expr i) { running.back().totals.store(i, reducer.identity()); });
    }
    // Where the row has the unit-stride axis, the grid's stretch is one point and its loop vanishes.
    count_to("j", row.length, [&](Expr j) {
      count_to("i", grid.length, [&](Expr i) {
        Packet point = row.first;
        row.place(point, j);
        Registers registers = registers_at(point, grid, i, number);
        registers.evaluate(pass.inputs);
        for (size_t k = 0; k < running.size(); ++k) {
          const auto& [reducer, totals] = running[k];
          const State state = reducer.combine(totals.load(i), reducer.of(registers, 0));
          totals.store(i, state);
          if (is_scan()) registers.set(pass.accumulated[k], {reducer.result(state)});
        }
        registers.store(pass.stores, builder_.truth(true));
      });
    });
    for (size_t k = 0; k < running.size() && !is_scan(); ++k) {
      const Reduction& whole = reductions_.at(pass.accumulated[k]);
      count_to("i", grid.length, [&](Expr i) {
        whole.totals.store(i,
                           whole.reducer.combine(whole.totals.load(i), whole.reducer.adopt(running[k].totals.load(i))));
      });
    }
  }

  void exchange_shares(const Stretch& grid, Expr number, Expr share) {
    const Size count = grid_.count() * splits_ * grid_.length * min(splits_ - 1, 1);
    for (const auto& entry : reductions_) {
      const Reduction& reduction = entry.second;
      const StateArray shares = StateArray::in_scratch(reduction.reducer, setting_.parameters, count);
      const auto place = [&](Expr of, Expr i) { return (number * index(splits_) + of) * grid_.length + i; };
      const auto join = [&](Expr other) {
        count_to("i", grid.length, [&](Expr i) {
          reduction.totals.store(i, reduction.reducer.combine(reduction.totals.load(i), shares.load(place(other, i))));
        });
      };
      builder_.when(
          is_joining_, [&] { count_to("share", index(splits_), join); },
          [&] {
            count_to("i", grid.length, [&](Expr i) { shares.store(place(share, i), reduction.totals.load(i)); });
          });
    }
  }

  const Registers::Setting& setting_;
  Variant& variant_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  std::vector<RowPass> passes_ = row_passes(program_);
  bool row_is_fastest_ = !program_.axes.empty() && program_.axes.back().role == Role::Row;
  Stretches grid_{program_.axes_with(Role::Grid), row_is_fastest_ ? 1 : passes_.empty() ? map_stretch : column_stretch};
  Stretches row_{program_.axes_with(Role::Row), row_is_fastest_ ? row_stretch : strided_row_stretch};
  Size splits_ = 1;
  Expr is_joining_;
  std::map<int, Reduction> reductions_;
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

}  // namespace

std::vector<Variant> lower_kernel(scalar::Module& module, const std::string& name, const TileProgram& program,
                                  std::span<const Buffer> buffers, bool rarely_run) {
  std::vector<Variant> variants;
  for (const Strides strides : {Strides::Dense, Strides::Any}) {
    if (strides == Strides::Dense ? rarely_run : !variants.empty() && variants[0].requirements.follows_from({}))
      continue;
    Variant& variant = variants.emplace_back();
    const TileProgram flat = addressed(strides == Strides::Dense ? with_strips_unrolled(program) : program, buffers,
                                       strides, variant.requirements);
    scalar::Function& function = module.add_function(name + (strides == Strides::Dense ? "_dense" : "_general"),
                                                     scalar::Function::Kind::CpuKernel);
    function.is_fallback = strides == Strides::Any;
    Builder builder(function);
    KernelParameters parameters(builder, variant, buffers, flat, DType::I64);
    KernelWriter({flat, parameters, Processor::Cpu}, variant).write();
    remove_dead_code(function);
    variant.adopt(function);
    variant.function = &add_task(module, variant);
  }
  return variants;
}

}  // namespace ingot::codegen::host
