#include "codegen/cuda/tiles/writer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "codegen/cuda/carried.h"
#include "codegen/cuda/preface.h"
#include "codegen/cuda/tiles/folds.h"
#include "codegen/cuda/tiles/fourier.h"
#include "codegen/cuda/tiles/global_memory.h"
#include "codegen/cuda/tiles/matrices.h"
#include "codegen/lower/together.h"

namespace ingot::codegen::cuda {
namespace {

using Kind = TileOp::Kind;

class TileWriter {
 public:
  TileWriter(const Registers::Setting& setting, Chip& chip, GlobalMemory& memory)
      : setting_(setting), chip_(chip), memory_(memory) {}

  void write() {
    if (program_.trip.varies()) return write_trips();
    if (const std::vector<const TileStore*> in_place = write_ops(); !in_place.empty()) write_stores(in_place, true);
  }

 private:
  using Known = std::map<int, Numbers>;  // by op

  // A store goes as early as it can, to free its registers. Gives those that could spoil what is yet to be loaded.
  std::vector<const TileStore*> write_ops() {
    std::vector<const TileStore*> in_place;
    for (int number = 0; number < std::ssize(program_.ops); ++number) {
      if (program_.ops[number].makes_tile()) make_tile(number);
      for (const TileStore& store : program_.stores) {
        if (store.value != number) continue;
        program_.loads(store.buffer) ? in_place.push_back(&store) : write_stores({&store}, false);
      }
    }
    return in_place;
  }

  void write_trips() {
    const auto layout = [&](int carry) { return plain_layout(program_.ops[carry].shape, chip_.geometry()); };
    for (const TileStore& store : program_.stores) {
      if (const std::optional<int> carry = program_.carry_of(store))
        carries_.try_emplace(*carry, chip_.builder(),
                             evaluate(program_.ops[*carry].operands, store.domain, layout(*carry))[0]);
    }
    chip_.repeat(program_.trip, [&] {
      std::map<int, Numbers> next;
      for (const TileStore* store : write_ops()) {
        const int carry = *program_.carry_of(*store);
        next[carry] = evaluate({store->value}, store->domain, layout(carry))[0];
      }
      for (const auto& [carry, values] : next) carries_.at(carry).set(values);
    });
    chip_.builder().barrier();
    for (const TileStore& store : program_.stores)
      if (const std::optional<int> carry = program_.carry_of(store))
        memory_.store(store, layout(*carry), carries_.at(*carry).get());
  }

  void move_to(const TileOp& op) { chip_.builder().move_to(op.node ? op.node->location : Location()); }

  void write_stores(const std::vector<const TileStore*>& stores, bool waits_for_loads) {
    std::vector<Tile> tiles;
    tiles.reserve(stores.size());
    for (const TileStore* store : stores) {
      const Spots plain = plain_layout(shape_of(store->domain), chip_.geometry());
      Spots spots = layout_at_hand(store->value, store->domain);
      if (spots.empty() || memory_.stores_far_better(*store, plain, spots)) spots = plain;
      Known& known = known_to_stores_[{store->domain, spots}];
      tiles.push_back({.spots = spots, .values = evaluate({store->value}, store->domain, spots, known)[0]});
    }
    if (waits_for_loads) chip_.builder().barrier();
    for (size_t i = 0; i < stores.size(); ++i) memory_.store(*stores[i], tiles[i].spots, tiles[i].values);
  }

  void make_tile(int number) {
    const TileOp& op = program_.ops[number];
    known_to_stores_.clear();
    move_to(op);
    Tile tile;
    if (op.kind == Kind::Part) {
      tile = second_results_.at(op.operands[0]);
    } else if (op.kind == Kind::Carry) {
      tile = {.spots = plain_layout(op.shape, chip_.geometry()), .values = carries_.at(number).get()};
    } else if (op.kind == Kind::Keep) {
      tile.spots = layout_at_hand(op.operands[0], op.domains[0]);
      if (tile.spots.empty()) tile.spots = plain_layout(op.shape, chip_.geometry());
      tile.values = evaluate(op.operands, op.domains[0], tile.spots)[0];
    } else if (op.reduces()) {
      const Evaluate terms = [&](const std::vector<int>& ops, const Spots& spots) {
        return evaluate(ops, op.domains[0], spots);
      };
      tile = write_fold(chip_, setting_, number, terms, layout_at_hand(op.operands[0], op.domains[0]));
    } else {
      tile = write_routine(number);
    }
    tile.name = chip_.new_name((op.node ? scalar::user_name(op.node->name) : "") + "tile");
    tile.shape = op.shape;
    tiles_[number] = &chip_.keep(std::move(tile));
    chip_.builder().move_to({});
  }

  Tile write_routine(int number) {
    const TileOp& op = program_.ops[number];
    std::vector<Source> operands;
    operands.reserve(op.operands.size());
    for (size_t i = 0; i < op.operands.size(); ++i) {
      operands.emplace_back([&, i](const Spots& spots) {
        const Numbers values = evaluate({op.operands[i]}, op.domains[i], spots)[0];
        move_to(op);
        return values;
      });
    }
    if (is_transform(op.op)) return write_transform(chip_, op, operands[0]);
    if (!memory_.is_dense() && loads(op.operands[0])) operands[0] = staged(operands[0], shape_of(op.domains[0]));
    const std::vector<Tile> results = write_matrix_routine(chip_, op, operands);
    if (results.size() > 1) second_results_[number] = results[1];
    return results[0];
  }

  // Every lane of a solve may read the whole matrix. As many loads with strides would take very long to compile.
  Source staged(const Source& source, const Shape& shape) {
    const Spots spots = plain_layout(shape, chip_.geometry());
    const Tile& tile = chip_.keep({chip_.new_name("staged"), shape, spots, source(spots)});
    return [this, &tile](const Spots& wanted) { return chip_.read(tile, wanted); };
  }

  bool loads(int op) const {
    return std::ranges::any_of(expression_of({op}),
                               [&](int number) { return program_.ops[number].kind == Kind::Load; });
  }

  // Those that an op is computed from at the same point, in order, and itself.
  std::set<int> expression_of(const std::vector<int>& ops) const {
    return program_.sources_of({ops.begin(), ops.end()}, [&](int op) { return program_.ops[op].kind != Kind::Map; });
  }

  // The spots of the domain at which this op finds each element in the same thread, if it just crops or transposes.
  Spots layout_through(const TileOp& element, const Index& domain) const {
    const Tile& tile = *tiles_.at(element.operands[0]);
    if (element.guard != 0 || is_replicated(tile.spots[0], chip_.geometry())) return {};
    const Shape shape = shape_of(domain);
    std::map<size_t, size_t> sources;  // the tile's axis for each of the domain's
    for (size_t axis = 0; axis < element.index.size(); ++axis) {
      const Size& index = element.index[axis];
      if (tile.shape[axis] == 1) continue;
      const auto own = std::ranges::find(domain, index - constant_term(index));
      if (!index.varies() || own == domain.end() || !sources.emplace(own - domain.begin(), axis).second) return {};
    }
    if (std::ssize(sources) != std::ranges::count_if(domain, &Size::varies)) return {};
    Spots spots;
    for (const Spot& held : tile.spots) {
      Spot spot{Index(domain.size(), 0), held.exists};
      for (const auto& [own, axis] : sources) {
        const Size& position = spot.index[own] = held.index[axis] - constant_term(element.index[axis]);
        if (shape[own] != tile.shape[axis]) spot.exists = both(spot.exists, both(position, shape[own] - 1 - position));
      }
      if (spot.exists.bounds().high >= 0) spots.push_back(std::move(spot));
    }
    return spots;
  }

  Spots layout_at_hand(int value, const Index& domain) const {
    for (const int number : expression_of({value}))
      if (program_.ops[number].kind == Kind::Element)
        if (Spots spots = layout_through(program_.ops[number], domain); !spots.empty()) return spots;
    return {};
  }

  std::vector<Numbers> evaluate(const std::vector<int>& ops, const Index& domain, const Spots& spots) {
    Known values;
    return evaluate(ops, domain, spots, values);
  }

  std::vector<Numbers> evaluate(const std::vector<int>& ops, const Index& domain, const Spots& spots, Known& values) {
    const std::set<int> needed = expression_of(ops);
    for (const int number : needed)
      if (program_.ops[number].kind == Kind::Load && !values.contains(number))
        values[number] = memory_.load(program_.ops[number], domain, spots);
    for (const int number : needed)
      if (!values.contains(number)) values[number] = compute(program_.ops[number], values, domain, spots);
    std::vector<Numbers> wanted;
    wanted.reserve(ops.size());
    for (const int number : ops) wanted.push_back(values.at(number));
    return wanted;
  }

  Numbers compute(const TileOp& op, const Known& earlier, const Index& domain, const Spots& spots) {
    const auto at_each = [&](const Size& size) { return at_spots(memory_.located(size), domain, spots); };
    Numbers values;
    switch (op.kind) {
      case Kind::Immediate: values.assign(spots.size(), setting_.parameters.immediate(op.node)); break;
      case Kind::Position:
        for (const Size& position : at_each(op.index[0]))
          values.push_back({op.dtype, {convert(chip_.size(position), op.dtype)}});
        break;
      case Kind::Holds:
        for (const Size& margin : at_each(op.guard)) values.push_back({op.dtype, {chip_.holds(margin)}});
        break;
      case Kind::Element: {
        Spots wanted(spots.size());
        for (const Size& index : op.index) {
          const std::vector<Size> positions = at_each(index);
          for (size_t i = 0; i < spots.size(); ++i) wanted[i].index.push_back(positions[i]);
        }
        const std::vector<Size> guards = at_each(op.guard);
        for (size_t i = 0; i < spots.size(); ++i) wanted[i].exists = both(spots[i].exists, guards[i]);
        return chip_.read(*tiles_.at(op.operands[0]), wanted);
      }
      default: {
        move_to(op);
        std::vector<Numbers> points(spots.size());
        for (size_t i = 0; i < spots.size(); ++i)
          for (const int operand : op.operands) points[i].push_back(earlier.at(operand)[i]);
        return lower_at_points(op.op, op.dtype, points, Processor::Gpu);
      }
    }
    return values;
  }

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  Chip& chip_;
  GlobalMemory& memory_;
  std::map<int, const Tile*> tiles_;  // by op
  std::map<int, Tile> second_results_;
  std::map<int, Carried> carries_;
  // Stores that follow each other share their work. The next tile needs the registers.
  std::map<std::pair<Index, Spots>, Known> known_to_stores_;
};

}  // namespace

void write_tiles(scalar::Module& module, scalar::Function& function, Variant& variant, const TileProgram& program,
                 const TileProgram* preface, std::span<const Buffer> buffers, Geometry geometry, bool is_dense) {
  SharedPlan plan;
  std::vector<Slab> slabs;
  const auto write = [&](scalar::Function& into, Variant& described, bool is_rehearsal) {
    described.blocks = ceil_divide(program.extent(TileAxis::Role::Grid), geometry.members);
    const Size block = Size::index("block", described.blocks);
    Builder builder(into);
    KernelParameters parameters(builder, described, buffers, program, is_dense ? DType::I32 : DType::I64);
    if (preface != nullptr) write_preface(parameters, *preface);
    Chip chip(parameters, module, geometry, block, plan, is_rehearsal);
    GlobalMemory memory(chip, parameters, program, block, slabs, is_dense ? &described.requirements : nullptr);
    const Registers::Setting setting{program, parameters, Processor::Gpu};
    TileWriter(setting, chip, memory).write();
  };
  const auto fits = [&] {
    slabs.clear();
    // A rehearsal that finds slabs worth loading has not used them from the start.
    for (size_t known = 0;; known = slabs.size()) {
      scalar::Function discarded;
      Variant unused;
      plan = {.is_frugal = plan.is_frugal};
      write(discarded, unused, true);
      if (slabs.size() == known) return plan.lay_out(geometry);
    }
  };
  while (!fits()) {
    if (geometry.members / 2 * geometry.lanes >= warp_size)
      geometry.members /= 2;
    else if (std::exchange(plan.is_frugal, true))
      bug("{} needs {} bytes of shared memory", function.name, plan.bytes);
  }
  variant.threads = function.most_threads = geometry.threads();
  variant.shared_bytes = plan.bytes;
  function.resident_blocks = geometry.resident_blocks;
  write(function, variant, false);
}

}  // namespace ingot::codegen::cuda
