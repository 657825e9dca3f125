#include "codegen/cuda/shelves.h"

#include <algorithm>

#include "codegen/cuda/tuning.h"
#include "codegen/lower/addressing.h"
#include "codegen/lower/arithmetic.h"

namespace ingot::codegen::cuda {
namespace {

using Shelf = Shelves::Shelf;

// What comes of indices alone is cheaper to work out again.
std::set<int> last_values_for(std::span<const int> ops, const TileProgram& program, const Registers& chunk) {
  const auto is_held = [&](int number) {
    const TileOp& op = program.ops[number];
    const bool is_data = op.kind == TileOp::Kind::Load || op.kind == TileOp::Kind::Map;
    const auto is_spanned = [&](const TileAxis& axis) { return program.varies_along(number, axis.index); };
    return op.varies && is_data && !chunk.all(number).empty() && std::ranges::all_of(program.axes, is_spanned);
  };
  std::set<int> last =
      program.sources_of({ops.begin(), ops.end()}, [&](int op) { return !program.ops[op].varies || is_held(op); });
  std::erase_if(last, std::not_fn(is_held));
  return last;
}

// Gives the op one of the spare shelves, if any has its type.
std::optional<Shelf> take(std::vector<Shelf>& spare, const TileProgram& program, int op) {
  const auto found = std::ranges::find(spare, program.ops[op].dtype, &Shelf::dtype);
  if (found == spare.end()) return std::nullopt;
  const Shelf taken{found->array, found->dtype, op};
  spare.erase(found);
  return taken;
}

int points_at_once(const Shelf& shelf, const Registers& points) {
  return std::min(points.width(), access_bytes / byte_size(shelf.dtype));
}

}  // namespace

std::vector<DType> shelf_types(const TileProgram& program, std::span<const TileStore> stores) {
  std::multiset<DType> loaded;
  std::multiset<DType> stored;
  for (const int op : independent_loads_for_each_point(program)) loaded.insert(program.ops[op].dtype);
  for (const TileStore& store : stores) stored.insert(program.ops[store.value].dtype);
  std::vector<DType> types;
  std::ranges::set_union(loaded, stored, std::back_inserter(types));
  std::ranges::stable_sort(types, std::greater(), byte_size);
  return types;
}

int shelved_bytes(std::span<const DType> types) {
  int bytes = 0;
  for (const DType dtype : types) bytes += byte_size(dtype);
  return bytes;
}

Shelves::Shelves(const Registers::Setting& setting, std::span<const DType> types, int64_t points, Ends ends,
                 PlaceOfPacket place)
    : setting_(setting), ends_(ends), place_(std::move(place)) {
  for (int64_t offset = 0; const DType dtype : types) {
    all_.push_back(
        {builder_.pooled_array("shelf", stored_dtype(dtype), points * part_count(dtype), offset, {}), dtype});
    offset += points * byte_size(dtype);
  }
  std::vector<Shelf> spare = all_;
  for (const int op : independent_loads_for_each_point(program_)) contents_.push_back(*take(spare, program_, op));
}

Shelves Shelves::at(PlaceOfPacket place) const {
  Shelves other = *this;
  other.place_ = std::move(place);
  return other;
}

Expr Shelves::has_place(const Registers& points, int point) const {
  return ends_ == Ends::Padded ? builder_.truth(true) : points.is_term(point);
}

void Shelves::fetch(Expr chunk, const Registers& points) const {
  for (const Shelf& shelf : contents_) {
    const int parts = points.width() * part_count(shelf.dtype);
    points.for_each_access(program_.ops[shelf.op], [&](const Registers::Access& access) {
      const Expr to =
          place_(chunk, points, access.first_part / parts) * part_count(shelf.dtype) + access.first_part % parts;
      builder_.call(text("start_copy<{}>", access.parts),
                    {shelf.array, to, access.pointer, access.offset, access.guard});
    });
  }
}

void Shelves::await() const { builder_.call("await_copies", {}); }

void Shelves::recall(Expr chunk, Registers& points) const {
  for (const Shelf& shelf : contents_) {
    const int parts = part_count(shelf.dtype);
    const int at_once = points_at_once(shelf, points);
    std::vector<Number> values;
    for (int point = 0; point < points.size(); point += at_once) {
      const Expr from = (place_(chunk, points, point / points.width()) + point % points.width()) * parts;
      const Expr guard = has_place(points, point);
      for (int part = 0; const Expr loaded : builder_.load_lanes(shelf.array, from, at_once * parts, guard, {})) {
        if (part++ % parts == 0) values.push_back({shelf.dtype});
        values.back().parts.push_back(from_memory(loaded, shelf.dtype, Processor::Gpu));
      }
    }
    points.set(shelf.op, std::move(values));
  }
}

void Shelves::write(const Shelf& shelf, Expr chunk, const Registers& points) const {
  const int at_once = points_at_once(shelf, points);
  for (int first = 0; first < points.size(); first += at_once) {
    std::vector<Expr> parts;
    for (int point = first; point < first + at_once; ++point)
      for (const Expr part : points.at(shelf.op, point).parts)
        parts.push_back(to_memory(part, shelf.dtype, Processor::Gpu));
    const Expr place = place_(chunk, points, first / points.width()) + first % points.width();
    builder_.when(has_place(points, first),
                  [&] { builder_.store(shelf.array, place * part_count(shelf.dtype), parts); });
  }
}

Shelves::Contents Shelves::keep_for(std::span<const int> ops, Expr chunk, const Registers& points) const {
  std::set<int> unplaced = last_values_for(ops, program_, points);
  Contents kept;
  std::vector<Shelf> spare;
  for (const Shelf& shelf : contents_) (unplaced.erase(shelf.op) > 0 ? kept : spare).push_back(shelf);
  for (const int op : unplaced) {
    const std::optional<Shelf> shelf = take(spare, program_, op);
    // A half is computed with more digits than it has in memory.
    if (!shelf || is_half(shelf->dtype)) return contents_;
    kept.push_back(*shelf);
  }
  for (const Shelf& shelf : kept)
    if (unplaced.contains(shelf.op)) write(shelf, chunk, points);
  return kept;
}

Shelves::Contents Shelves::put(std::span<const TileStore> stores, Expr chunk, const Registers& points) const {
  std::vector<Shelf> spare = all_;
  Contents filled;
  for (const TileStore& store : stores) write(filled.emplace_back(*take(spare, program_, store.value)), chunk, points);
  return filled;
}

}  // namespace ingot::codegen::cuda
