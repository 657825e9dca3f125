#include <algorithm>

#include "ir/region.h"
#include "ir/tile_copy.h"
#include "passes/passes.h"

namespace ingot {
namespace {

using Kind = TileOp::Kind;

// At one point of the grid. They stay in registers, beside all that a trip needs.
constexpr int64_t most_carried_bytes = 64 << 10;

class TripFusion {
 public:
  TripFusion(const Region& region, const TileProgram& body)
      : region_(region), body_(body), buffers_(region.body.schedule->buffers), fused_(outline_of(body)) {}

  std::optional<TileProgram> run() {
    if (!is_possible() || would_be_slower()) return std::nullopt;
    fused_.trip = Size::index("trip", *region_.trips);
    for (TileAxis& axis : fused_.axes) axis.strip = 1;
    if (region_.counter != 0) {
      counter_ = {region_.counter};
      count_ = {region_.counts_down ? *region_.trips - 1 - fused_.trip : fused_.trip};
    }
    for (const TileStore& store : body_.stores)
      if (is_carried(store.buffer)) add_carry(store);
    copier_.copy_stores(body_, counter_, count_, [&](TileOp& op) -> std::optional<int> {
      if (op.kind == Kind::Immediate) return add_scalar(op.node);
      return op.reads(op.buffer) && is_carried(op.buffer) ? std::optional(read_carry(op)) : std::nullopt;
    });
    return has_failed_ || carried_bytes_ > most_carried_bytes ? std::nullopt : std::optional(std::move(fused_));
  }

 private:
  struct Carry {
    int op;
    const TileStore* store;
  };

  bool counts(const Size& size) const { return region_.counter != 0 && depends_on(size, region_.counter); }

  bool is_counted(const Index& index) const {
    return std::ranges::any_of(index, [&](const Size& position) { return counts(position); });
  }

  // In registers. A *history*, as in y[i] = a * y[i - 1] + x[i], stays in memory.
  bool is_carried(int buffer) const {
    const auto moves = [&](const TileStore& store) { return store.buffer == buffer && is_counted(store.index); };
    return body_.loads(buffer) && body_.stores_to(buffer) && std::ranges::none_of(body_.stores, moves);
  }

  // Whether each point has a line of the history to itself, along which all its accesses go at the same pace.
  bool keeps_to_its_line(const TileStore& store) const {
    const Index axes = body_.indices_with(TileAxis::Role::Grid);
    const Size trip = Size::index("trip", *region_.trips);
    const auto keeps_pace = [&](const Size& own, const Size& other) {
      if (own.varies()) return own == other && std::ranges::count(axes, own) > 0;
      const std::optional<Size> step = stride_along(substitute(own, Index{region_.counter}, Index{trip}), trip);
      return step && step->constant() && (own - other).constant();
    };
    const auto is_in_line = [&](const auto& access) {
      return access.buffer != store.buffer ||
             (access.guard == 0 && std::ranges::equal(store.index, access.index, keeps_pace));
    };
    const auto is_harmless = [&](const TileOp& op) { return op.kind != Kind::Load || is_in_line(op); };
    return !body_.has_tiles() && std::ranges::all_of(body_.stores, is_in_line) &&
           std::ranges::all_of(body_.ops, is_harmless);
  }

  // Two stores that are apart in each trip may still meet in two, unless each point keeps to the same line with both.
  bool may_cross(const TileStore& a, const TileStore& b) const {
    const auto agree = [&](const auto& matters) {
      return std::ranges::equal(a.index, b.index,
                                [&](const Size& x, const Size& y) { return x == y || (!matters(x) && !matters(y)); });
    };
    return a.buffer == b.buffer && !agree([&](const Size& position) { return counts(position); }) &&
           !agree(std::mem_fn(&Size::varies));
  }

  // No point may write, in any trip, what another reads or writes.
  bool is_own(const TileStore& store) const {
    if (std::ranges::any_of(body_.stores, [&](const TileStore& other) { return may_cross(store, other); }))
      return false;
    if (!body_.loads(store.buffer))
      return std::ranges::none_of(store.index,
                                  [&](const Size& position) { return counts(position) && position.varies(); });
    if (!is_carried(store.buffer)) return keeps_to_its_line(store);
    const Shape& shape = buffers_[store.buffer].shape;
    Size stored = std::ranges::count(body_.stores, store.buffer, &TileStore::buffer);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (!store.index[axis].constant() && !store.index[axis].is_index()) return false;
      if (store.index[axis].varies()) stored = stored * TileAxis{store.index[axis]}.extent();
    }
    return stored == product(shape);
  }

  bool is_possible() const {
    const auto any_counts = [&](const Index& sizes) { return is_counted(sizes); };
    return body_.axes_with(TileAxis::Role::Row).empty() && !body_.scatters() &&
           region_.body.function.derived_sizes.empty() && !counts(body_.extent(TileAxis::Role::Grid)) &&
           !any_counts(body_.index_limits) && std::ranges::none_of(buffers_, any_counts, &Buffer::shape) &&
           std::ranges::all_of(body_.stores, [&](const TileStore& store) { return is_own(store); });
  }

  // A kernel that loops has no strips, and does not transpose what it reads in each trip.
  bool would_be_slower() const {
    if (body_.has_tiles() || body_.axes.empty()) return false;
    const Size& fastest = body_.axes.back().index;
    const auto is_read_across = [&](const TileOp& op) {
      const auto moves = [&](const Size& position) { return depends_on(position, fastest); };
      return op.kind == Kind::Load && is_counted(op.index) && std::ranges::any_of(op.index, moves) &&
             op.index.back().varies() && !moves(op.index.back());
    };
    return std::ranges::any_of(body_.axes, &TileAxis::has_several_strips) ||
           std::ranges::any_of(body_.ops, is_read_across);
  }

  void add_carry(const TileStore& store) {
    const DType dtype = buffers_[store.buffer].dtype;
    const int first = copier_.add({.kind = Kind::Load, .dtype = dtype, .buffer = store.buffer, .index = store.index});
    TileOp carry{.kind = Kind::Carry, .dtype = dtype, .operands = {first}, .buffer = store.buffer};
    if (body_.has_tiles()) {
      carry.domains = {store.domain};
      carry.shape = shape_of(store.domain);
    }
    carried_bytes_ += *product(carry.shape).constant() * byte_size(dtype);
    carries_.push_back({copier_.add(std::move(carry)), &store});
  }

  int read_carry(const TileOp& load) {
    const auto [carry, store] = *std::ranges::find_if(carries_, [&](const Carry& one) {
      return one.store->buffer == load.buffer && (body_.has_tiles() || one.store->index == load.index);
    });
    if (!body_.has_tiles()) return carry;
    Index on_chip;
    for (size_t axis = 0; axis < load.index.size(); ++axis)
      if (std::ranges::count(body_.axes, store->index[axis], &TileAxis::index) == 0)
        on_chip.push_back(load.index[axis]);
    return copier_.add(
        {.kind = Kind::Element, .dtype = load.dtype, .operands = {carry}, .index = on_chip, .guard = load.guard});
  }

  // What the host program would work out from the counter, the kernel now does. Nothing, for any other scalar.
  std::optional<int> add_scalar(Value node) {
    if (const auto known = scalars_.find(node); known != scalars_.end()) return known->second;
    if (node.op() == Op::SizeValue && counts(node.attributes().size)) return scalars_[node] = add_count(node);
    const auto varies = [&](Value operand) { return add_scalar(operand).has_value(); };
    if (std::ranges::none_of(node->operands, varies)) return scalars_[node] = std::nullopt;
    TileOp map{.kind = Kind::Map, .dtype = node.dtype(), .op = node.op(), .node = node};
    for (const Value operand : node->operands)
      map.operands.push_back(varies(operand) ? *add_scalar(operand) : add_immediate(operand));
    return scalars_[node] = copier_.add(std::move(map));
  }

  int add_immediate(Value node) { return copier_.add({.kind = Kind::Immediate, .dtype = node.dtype(), .node = node}); }

  // In 64 bits, which an index may not have.
  int add_count(Value node) {
    const Size count = substitute(node.attributes().size, counter_, count_);
    const std::optional<Size> step = stride_along(count, fused_.trip);
    has_failed_ |= !step;
    int value = copier_.add({.kind = Kind::Position, .dtype = DType::I64, .index = {fused_.trip}});
    const auto apply = [&](Op op, const Size& size) {
      const Value operand = node.graph().add({Op::SizeValue, {}, node.type(), {.size = size}, Place::Immediate});
      value = copier_.add({Kind::Map, DType::I64, {value, add_immediate(operand)}, op});
    };
    if (step && step != 1) apply(Op::Multiply, *step);
    if (step && count != *step * fused_.trip) apply(Op::Add, count - *step * fused_.trip);
    return value;
  }

  const Region& region_;
  const TileProgram& body_;
  const std::vector<Buffer>& buffers_;
  TileProgram fused_;
  TileCopier copier_{fused_};
  Index counter_, count_;  // the variable, if there is one, and what takes its place
  std::vector<Carry> carries_;
  std::map<Value, std::optional<int>> scalars_;
  int64_t carried_bytes_ = 0;
  bool has_failed_ = false;
};

}  // namespace

// On a CPU a launch is cheap, and the points must stay the innermost loop to be vectorised.
void fuse_trips(Program& program, const PassOptions& options) {
  for (const Step& step : program.schedule->steps) {
    const auto* nested = std::get_if<RegionStep>(&step.work);
    if (!options.optimize || nested == nullptr || step.place != Place::Device) continue;
    Region& region = *nested->region;
    std::vector<Step>& steps = region.body.schedule->steps;
    auto* kernel = steps.size() == 1 ? std::get_if<KernelStep>(&steps[0].work) : nullptr;
    if (kernel == nullptr || region.is_branch || region.flag || !region.trips) continue;
    if (std::optional<TileProgram> fused = TripFusion(region, kernel->program).run())
      kernel->program = std::move(*fused);
  }
}

}  // namespace ingot
