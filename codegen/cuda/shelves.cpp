#include "codegen/cuda/shelves.h"

#include <algorithm>

#include "codegen/cuda/tuning.h"
#include "codegen/lower/addressing.h"
#include "codegen/lower/arithmetic.h"

namespace ingot::codegen::cuda {
namespace {

int points_of_block(const KernelLayout& layout) {
  return layout.most_threads * layout.row.packets * layout.row.width * layout.grid.width;
}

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

}  // namespace

int shelved_bytes(const TileProgram& program, const KernelLayout& layout) {
  int bytes = 0;
  for (const int op : independent_loads_for_each_point(program)) bytes += byte_size(program.ops[op].dtype);
  return bytes * points_of_block(layout);
}

Shelves::Shelves(const Registers::Setting& setting, const KernelLayout& layout, const Lanes& lanes,
                 const Chunks& chunks)
    : setting_(setting), layout_(layout), lanes_(lanes), chunks_(chunks) {
  const int64_t points = int64_t{points_of_block(layout)} * layout.shelved_chunks;
  int64_t offset = 0;
  for (const int op : independent_loads_for_each_point(program_)) {
    const DType dtype = program_.ops[op].dtype;
    const Expr array = builder_.pooled_array("shelf", stored_dtype(dtype), points * part_count(dtype), offset, {});
    shelves_.push_back({array, op});
    offset += points * byte_size(dtype);
  }
}

Expr Shelves::place(const Shelf& shelf, Expr trip, int packet) const {
  const int parts = width() * part_count(program_.ops[shelf.op].dtype);
  const int step = layout_.most_threads * parts;
  return trip * (step * layout_.row.packets) + lanes_.thread() * parts + packet * step;
}

void Shelves::fetch(Expr trip, Expr start, const Registers& per_row) const {
  const Registers points = chunks_.along(start, per_row);
  for (const Shelf& shelf : shelves_) {
    const int parts = width() * part_count(program_.ops[shelf.op].dtype);
    points.for_each_access(program_.ops[shelf.op], [&](const Registers::Access& access) {
      const Expr to = place(shelf, trip, access.first_part / parts) + access.first_part % parts;
      builder_.call(text("start_copy<{}>", access.parts),
                    {shelf.array, to, access.pointer, access.offset, access.guard});
    });
  }
}

void Shelves::await() const { builder_.call("await_copies", {}); }

std::vector<Number> Shelves::read(const Shelf& shelf, Expr trip) const {
  const DType dtype = program_.ops[shelf.op].dtype;
  const int parts = part_count(dtype);
  const int at_once = std::min(width(), access_bytes / byte_size(dtype));
  std::vector<Number> values;
  for (int point = 0; point < layout_.row.packets * width(); point += at_once) {
    const Expr from = place(shelf, trip, point / width()) + point % width() * parts;
    for (int part = 0; const Expr loaded : builder_.load_lanes(shelf.array, from, at_once * parts, {}, {})) {
      if (part++ % parts == 0) values.push_back({dtype});
      values.back().parts.push_back(from_memory(loaded, dtype, Processor::Gpu));
    }
  }
  return values;
}

void Shelves::write(const Shelf& shelf, Expr trip, const std::vector<Number>& values) const {
  const DType dtype = program_.ops[shelf.op].dtype;
  const int at_once = std::min(width(), access_bytes / byte_size(dtype));
  for (int point = 0; point < std::ssize(values); point += at_once) {
    std::vector<Expr> parts;
    for (const Number& value : std::span(values).subspan(point, at_once))
      for (const Expr part : value.parts) parts.push_back(to_memory(part, dtype, Processor::Gpu));
    builder_.store(shelf.array, place(shelf, trip, point / width()) + point % width() * part_count(dtype), parts);
  }
}

Registers Shelves::recall(Expr trip, Expr start, const Registers& per_row) const {
  Registers chunk = chunks_.along(start, per_row);
  for (const Shelf& shelf : shelves_) chunk.set(shelf.op, read(shelf, trip));
  return chunk;
}

void Shelves::keep_for(std::span<const int> ops, Expr trip, const Registers& chunk) {
  std::set<int> unplaced = last_values_for(ops, program_, chunk);
  std::vector<Shelf> kept;
  std::vector<Shelf> spare;
  for (const Shelf& shelf : shelves_) (unplaced.erase(shelf.op) > 0 ? kept : spare).push_back(shelf);
  for (const int op : unplaced) {
    // A half is computed with more digits than it has in memory.
    const DType dtype = program_.ops[op].dtype;
    const auto shelf = std::ranges::find(spare, dtype, [&](const Shelf& one) { return program_.ops[one.op].dtype; });
    if (shelf == spare.end() || is_half(dtype)) return;
    kept.push_back({shelf->array, op});
    spare.erase(shelf);
  }
  for (const Shelf& shelf : kept)
    if (unplaced.contains(shelf.op)) write(shelf, trip, chunk.all(shelf.op));
  shelves_ = std::move(kept);
}

}  // namespace ingot::codegen::cuda
