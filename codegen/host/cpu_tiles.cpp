#include "codegen/host/cpu_tiles.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "codegen/host/cpu_matrices.h"
#include "codegen/host/cpu_stretches.h"
#include "codegen/lower/addressing.h"
#include "ir/index_map.h"

namespace ingot::codegen::host {
namespace {

using Kind = TileOp::Kind;

int64_t count_of(const Index& domain) { return *product(shape_of(domain)).constant(); }
Size position_in(const Index& domain) { return flatten(domain, shape_of(domain)); }

// What a load reads for one member. Loads that differ only in the names of their indices read the same *piece*.
struct Piece {
  Piece(const TileProgram& program, const TileOp& load) {
    const auto add_indices_of = [&](const Index& domain) {
      for (const Size& index : domain)
        if (index.varies() && (depends_on(load.index[0], index) || depends_on(load.guard, index)))
          indices.push_back(index);
    };
    for (const TileOp& op : program.ops) std::ranges::for_each(op.domains, add_indices_of);
    for (const TileStore& store : program.stores) add_indices_of(store.domain);
    // A parameter's strides are variables, in the order of its axes.
    std::ranges::stable_sort(indices, {}, [&](const Size& index) {
      const Size stride = stride_along(load.index[0], index).value_or(0);
      return std::pair(-stride.constant().value_or(0), stride);
    });
    const Index plain = make_index(shape_of(indices), "piece");
    key = {load.buffer, substitute(load.index[0], indices, plain), substitute(load.guard, indices, plain),
           shape_of(indices)};
  }

  using Key = std::tuple<int, Size, Size, Shape>;
  Index indices;  // in the order of memory
  Key key;
};

class TileWriter {
 public:
  TileWriter(const Registers::Setting& setting, const Pack& pack, Expr first)
      : setting_(setting), pack_(pack), first_(first) {}

  // All loads come before the stores, which may be to the same place.
  void write() {
    for (int number = 0; number < std::ssize(program_.ops); ++number) {
      const TileOp& op = program_.ops[number];
      if (op.kind == Kind::Load) stage(number);
      if (op.makes_tile()) tiles_.emplace(number, make_tile(number));
    }
    for (const TileStore& store : program_.stores) {
      pack_.for_each_member([&](Expr member) {
        whole(store.domain).for_each_point([&](const Packet& point, Expr) {
          registers_at({point}, member, {store.value}).store({&store, 1}, builder_.truth(true));
        });
      });
    }
  }

 private:
  struct Staged {
    PackedTile tile;
    Size element;
  };

  Stretch whole(const Index& domain) const {
    Stretch all{{{}, builder_.truth(true)}, {}, zero_};
    for (const Size& index : domain) {
      if (!index.varies()) continue;
      all.first.coordinates[index] = zero_;
      all.runs.push_back({index, builder_.integer(count_of({index}))});
    }
    return all;
  }

  Registers located(std::vector<Packet> points, Expr position) const {
    const std::vector<Expr> coordinates = coordinates_at(position, program_.axes, setting_.parameters);
    for (Packet& point : points)
      for (size_t axis = 0; axis < coordinates.size(); ++axis)
        point.coordinates[program_.axes[axis].index] = coordinates[axis];
    return {setting_, std::move(points), 1};
  }

  // With these ops evaluated. A lane without a member must stay within the tiles too.
  Registers registers_at(std::vector<Packet> points, Expr lane, const std::vector<int>& ops) const {
    Registers registers = located(std::move(points), first_ + minimum(lane, pack_.members() - 1));
    const auto is_source = [&](int op) { return program_.ops[op].kind != Kind::Map; };
    for (const int number : program_.sources_of({ops.begin(), ops.end()}, is_source)) {
      const TileOp& op = program_.ops[number];
      if (op.kind != Kind::Load && op.kind != Kind::Element) continue;
      std::vector<Number> values;
      for (int point = 0; point < registers.size(); ++point) {
        const SizeLowering sizes = registers.sizes_at(point);
        values.push_back(op.kind == Kind::Load ? staged_.at(number).tile.load(sizes(staged_.at(number).element), lane)
                                               : element(op, sizes, lane));
      }
      registers.set(number, std::move(values));
    }
    registers.evaluate(ops);
    return registers;
  }

  Number element(const TileOp& op, const SizeLowering& sizes, Expr lane) const {
    const int tile = op.operands[0];
    const Expr exists = sizes.is_nonnegative(op.guard);
    const Expr position = select(exists, sizes(flatten(op.index, program_.ops[tile].shape)), 0);
    return select(exists, tiles_.at(tile).load(position, lane), make_constant(builder_, Integer{0}, op.dtype));
  }

  // Members lie apart in memory, so each element is brought into its lane once, however often it is used.
  void stage(int number) {
    const TileOp& load = program_.ops[number];
    const Piece piece(program_, load);
    if (!pieces_.contains(piece.key)) {
      const bool is_common = std::ranges::none_of(
          program_.axes, [&](const TileAxis& axis) { return program_.varies_along(number, axis.index); });
      const Pack loading = is_common ? Pack(1, builder_.integer(1)) : pack_;
      const PackedTile tile(builder_, load.dtype, count_of(piece.indices), loading.lanes());
      builder_.when(loading.members() < loading.lanes(), [&] { tile.clear(); });
      loading.for_each_member([&](Expr member) {
        whole(piece.indices).for_each_point([&](const Packet& point, Expr position) {
          Registers registers = located({point}, first_ + member);
          registers.evaluate({&number, 1});
          tile.store(position, member, registers.at(number, 0));
        });
      });
      pieces_.emplace(piece.key, tile);
    }
    staged_.emplace(number, Staged{pieces_.at(piece.key), position_in(piece.indices)});
  }

  PackedTile make_tile(int number) {
    const TileOp& op = program_.ops[number];
    if (op.kind == Kind::Part) return pivots_.at(op.operands[0]);
    if (op.reduces()) return folded(number);
    std::vector<PackedTile> operands;
    for (size_t i = 0; i < op.operands.size(); ++i) operands.push_back(kept(op.operands[i], op.domains[i]));
    if (op.kind == Kind::Routine)
      if (const std::optional<PackedTile> pivots = write_matrix_routine(pack_, op, operands))
        pivots_.emplace(number, *pivots);
    return operands.back();
  }

  PackedTile kept(int value, const Index& domain) const {
    const PackedTile tile(builder_, program_.ops[value].dtype, count_of(domain), pack_.lanes());
    whole(domain).for_each_point([&](const Packet& point, Expr position) {
      pack_.for_each_lane(
          [&](Expr lane) { tile.store(position, lane, registers_at({point}, lane, {value}).at(value, 0)); });
    });
    return tile;
  }

  PackedTile folded(int number) const {
    constexpr int64_t terms_at_once = 8;
    const TileOp& op = program_.ops[number];
    Index results = op.domains[0];
    Index reduced;
    for (const int axis : op.axes) reduced.push_back(std::exchange(results[axis], 0));
    const Reducer reducer(setting_, number);
    const StateArray totals = StateArray::local(reducer, "totals", pack_.lanes());
    const PackedTile tile(builder_, op.dtype, count_of(results), pack_.lanes());
    std::vector<int> all(reduced.empty() ? 1 : std::min(count_of({reduced.back()}), terms_at_once));
    std::iota(all.begin(), all.end(), 0);
    whole(results).for_each_point([&](const Packet& result, Expr position) {
      pack_.for_each_lane([&](Expr lane) { totals.store(lane, reducer.identity()); });
      whole(reduced).at(result).for_each_group(
          static_cast<int>(all.size()), [&](const std::vector<Packet>& terms, Expr) {
            pack_.for_each_lane([&](Expr lane) {
              const Registers registers = registers_at(terms, lane, op.operands);
              totals.store(lane, reducer.add(totals.load(lane), registers, std::span(all).first(terms.size())));
            });
          });
      pack_.for_each_lane([&](Expr lane) { tile.store(position, lane, reducer.result(totals.load(lane))); });
    });
    return tile;
  }

  const Registers::Setting& setting_;
  const Pack& pack_;
  Expr first_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = pack_.builder();
  Expr zero_ = builder_.integer(0);
  std::map<Piece::Key, PackedTile> pieces_;
  std::map<int, Staged> staged_;              // by load
  std::map<int, PackedTile> tiles_, pivots_;  // by op
};

}  // namespace

int64_t elements_of_a_member(const TileProgram& program) {
  int64_t elements = 0;
  for (const TileOp& op : program.ops)
    for (const Index& domain : op.domains) elements += count_of(domain);
  return elements;
}

void write_pack(const Registers::Setting& setting, const Pack& pack, Expr first) {
  TileWriter(setting, pack, first).write();
}

}  // namespace ingot::codegen::host
