#include "codegen/cuda/slabs.h"

#include <algorithm>

#include "codegen/cuda/slab_totals.h"
#include "codegen/cuda/tuning.h"
#include "codegen/cuda/walk.h"
#include "codegen/lower/addressing.h"
#include "ir/index_map.h"

namespace ingot::codegen::cuda {
namespace {

using Kind = TileOp::Kind;
using Role = TileAxis::Role;

// There are no more than four blocks with totals for each multiprocessor.
constexpr int bytes_with_totals = 40 << 10;

int bytes_of_slabs(const TileProgram& program) { return program.share.varies() ? bytes_with_totals : bytes_for_walks; }

// Other variants are as quick where they have wide accesses and their lanes are busy.
void require_gain(const TileProgram& program, const KernelLayout& layout, const SlabShape& shape, Variant& variant) {
  Requirements& requirements = variant.requirements;
  const int widest = byte_size(shape.types[0]);
  const Size row = program.extent(Role::Row);
  if (!layout.row_is_fastest) return requirements.at_most(1, remainder(shape.rows_in_a_bundle * widest, sector_bytes));
  const Size is_ragged = min(remainder(row, std::max(access_bytes / widest, few_points)), 1);
  if (program.share.varies()) return requirements.equal(is_ragged, 1);
  // A quarter of their lanes or more are idle. That matters where each point is dear, or where rows are short.
  const Size leaves_lanes_idle =
      is_negative(4 * row - 1 - 3 * variant.power_of_two("padded_row", min(row, shape.room)).value);
  const bool is_dear = program.has(Kind::Scan) || program.has(Kind::ArgReduce);
  requirements.at_most(1, is_ragged + leaves_lanes_idle * (is_dear ? 1 : is_negative(row - warp_size)));
}

// Longer rows leave room for so few that they need several lanes each.
void set_row_lanes(const TileProgram& program, const SlabShape& shape, KernelLayout& layout, Variant& variant) {
  constexpr int most_bytes_of_a_lane = 224;
  if (!layout.row_is_fastest || program.has(Kind::Scan)) return;
  const Size wanted =
      min(ceil_divide(program.extent(Role::Row) * shelved_bytes(shape.types), most_bytes_of_a_lane), warp_size);
  const PowerOfTwo lanes = variant.power_of_two("row_lanes", wanted);
  layout.row.lanes = lanes.value;
  layout.row.log2_lanes = lanes.exponent;
  layout.row.has_runs = byte_size(shape.types[0]) <= 4;  // wider ones would meet in too few banks
}

}  // namespace

bool suits_slabs(const TileProgram& program, std::span<const Buffer> buffers) {
  if (!suits_walks(program) || program.axes[0].role != Role::Grid || program.axes_with(Role::Row).size() != 1)
    return false;
  Index axes;
  for (const TileAxis& axis : program.axes) axes.push_back(axis.index);
  const auto is_in_order = [&](const auto& access) {
    return access.index[0] == flatten(axes, shape_of(axes)) && access.guard == 0;
  };
  const auto fills_slab = [&](const TileStore& store) {
    return is_in_order(store) && buffers[store.buffer].storage != Buffer::Storage::Assertion;
  };
  return std::ranges::all_of(loads_for_each_point(program), [&](int op) { return is_in_order(program.ops[op]); }) &&
         std::ranges::all_of(row_passes(program).back().stores, fills_slab);
}

void lay_out_slabs(const TileProgram& program, std::span<const Buffer> buffers, KernelLayout& layout,
                   Variant& variant) {
  const SlabShape shape(program, layout);
  Requirements& requirements = variant.requirements;
  require_gain(program, layout, shape, variant);
  for (const int op : loads_for_each_point(program))
    requirements.aligned(program.ops[op].buffer, buffers[program.ops[op].buffer]);
  for (const TileStore& store : layout.passes.back().stores) requirements.aligned(store.buffer, buffers[store.buffer]);

  set_row_lanes(program, shape, layout, variant);
  const Size bundles = min(floor_divide(shape.room, max(shape.pitch(), 1)),
                           floor_divide(usual_threads, max(shape.rows_in_a_bundle * layout.row.lanes, 1)));
  // Each slab begins with a wide piece, and lanes that exchange their totals fill their warps.
  const Size together = layout.row_is_fastest ? max(floor_divide(warp_size, layout.row.lanes), shape.unit) : shape.unit;
  lay_out_walks(program, floor_divide(bundles, together) * together * shape.rows_in_a_bundle, layout, variant);
  variant.shared_bytes = bytes_of_slabs(program);
  if (program.share.varies()) lay_out_slab_totals(program, layout, variant);
}

SlabShape::SlabShape(const TileProgram& program, const KernelLayout& layout)
    : types(shelf_types(program, layout.passes.back().stores)),
      unit(access_bytes / byte_size(types.back())),
      room(bytes_of_slabs(program) / shelved_bytes(types) / unit * unit),
      rows_in_a_bundle(program.extent_after_row()),
      bundle(program.extent(Role::Row) * rows_in_a_bundle),
      gap(unit * (1 - min(remainder(bundle, 2 * unit), 1))) {}

Slab::Slab(const Registers::Setting& setting, const KernelLayout& layout, const Lanes& lanes, const Chunks& chunks)
    : setting_(setting),
      layout_(layout),
      lanes_(lanes),
      chunks_(chunks),
      shelves_(setting, shape_.types, shape_.room, Shelves::Ends::Tight,
               [this](Expr, const Registers& points, int packet) { return place_of(points, packet); }) {}

Expr Slab::place_of(const Registers& points, int packet) const {
  const auto [bundle, row] = layout_.row_is_fastest
                                 ? Digits{lanes_.grid_lane(), index(0)}
                                 : setting_.parameters.digits(lanes_.grid_lane(), shape_.rows_in_a_bundle);
  const Expr position = points.coordinate(packet, program_.indices_with(Role::Row)[0]);
  return bundle * index(shape_.pitch(), "pitch") + row + position * index(shape_.rows_in_a_bundle);
}

// The threads take turns at the wide pieces, and then at any elements that the tensor ends with.
void Slab::for_each_piece(DType dtype, const std::function<void(Expr place, Expr offset, int parts)>& visit) const {
  const Size row = program_.extent(Role::Row);
  const Expr start = (chunks_.grid_start() * index(row, "row_size")).named("slab_start");
  const Expr points =
      minimum(index(layout_.grid.lanes * row, "slab_step"), index(program_.extent(Role::Grid) * row, "points") - start);
  const Expr threads = convert(builder_.symbol("blockDim.x", {DType::U32}), start.dtype());
  const auto take = [&](Expr point, int width) {
    const Expr place = point + setting_.parameters.quotient(point, shape_.bundle) * index(shape_.gap, "gap");
    visit(place * part_count(dtype), (start + point) * part_count(dtype), width * part_count(dtype));
  };
  const int width = access_bytes / byte_size(dtype);
  const Expr in_pieces = points & -width;
  builder_.loop("point", lanes_.thread() * width, in_pieces, threads * width, [&](Expr point) { take(point, width); });
  if (const Expr last = in_pieces + lanes_.thread(); width > 1) builder_.when(last < points, [&] { take(last, 1); });
}

void Slab::fetch() const {
  for (const Shelves::Shelf& shelf : shelves_.contents()) {
    const Expr tensor = setting_.parameters.buffer(program_.ops[shelf.op].buffer);
    for_each_piece(shelf.dtype, [&](Expr place, Expr offset, int parts) {
      builder_.call(text("start_copy<{}>", parts), {shelf.array, place, tensor, offset, builder_.truth(true)});
    });
  }
  shelves_.await();
  builder_.barrier();
}

void Slab::for_walkers(const Builder::Body& body) const {
  builder_.when(lanes_.grid_lane() < index(layout_.grid.lanes, "grid_lanes"), body);
}

void Slab::store(const Shelves::Contents& results) const {
  if (!results.empty()) builder_.barrier();
  for (size_t i = 0; i < results.size(); ++i) {
    const Expr tensor = setting_.parameters.buffer(layout_.passes.back().stores[i].buffer);
    for_each_piece(results[i].dtype, [&](Expr place, Expr offset, int parts) {
      builder_.store(tensor, offset, builder_.load_lanes(results[i].array, place, parts, {}, {}));
    });
  }
}

void write_slab(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes, const Chunks& chunks,
                Registers& per_row) {
  Slab slab(setting, layout, lanes, chunks);
  slab.fetch();
  Shelves::Contents results;
  const auto put = [&](const Registers& points, Expr start) {
    results = slab.shelves().put(layout.passes.back().stores, start, points);
  };
  slab.for_walkers([&] { Walk(setting, lanes, chunks, slab.shelves(), per_row).write(layout.passes, put); });
  slab.store(results);
}

}  // namespace ingot::codegen::cuda
