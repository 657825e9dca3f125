#include "codegen/cuda/strand_stores.h"

#include <algorithm>

#include "ir/index_map.h"

namespace ingot::codegen::cuda {
namespace {

std::optional<Strands> dense_strands(const TileProgram& program, std::span<const Buffer> buffers,
                                     const TileStore& store) {
  if (store.combiner || store.guard != 0 || buffers[store.buffer].storage == Buffer::Storage::Assertion)
    return std::nullopt;
  std::optional<Strands> strands = strands_of(program, store);
  const Index grid = program.indices_with(TileAxis::Role::Grid);
  return strands && strands->start == strands->count() * flatten(grid, shape_of(grid)) ? strands : std::nullopt;
}

// A *piece* has as many elements as a packet has points. A gap after each round of the banks keeps threads apart.
struct Pieces {
  Pieces(DType dtype, const Strands& strands, const KernelLayout& layout)
      : bytes(byte_size(dtype) * layout.grid.width),
        in_a_round(bytes_in_all_banks / bytes),
        slots(layout.most_threads * strands.count() * (in_a_round + 1) / in_a_round) {}

  int bytes, in_a_round, slots;
};

void store_in_order(const Registers::Setting& setting, const KernelLayout& layout, Expr thread, const Registers& points,
                    Expr start, int buffer, const Strands& strands) {
  KernelParameters& parameters = setting.parameters;
  Builder& builder = parameters.builder();
  const DType dtype = parameters.describe(buffer).dtype;
  const int width = layout.grid.width;
  const int count = strands.count();
  const int numbers = width * part_count(dtype);  // in a piece
  const Pieces pieces(dtype, strands, layout);
  const Expr array =
      builder.pooled_array("strands", stored_dtype(dtype), int64_t{pieces.slots} * numbers, 0, {.is_shared = true});
  const auto place_of = [&](Expr piece) {
    return (piece + divide_nonnegative(scalar::Code::Divide, piece, parameters.size(pieces.in_a_round))) * numbers;
  };
  const Expr threads = parameters.size(layout.grid.lanes, "grid_lanes");
  const Expr end = parameters.size(setting.program.extent(TileAxis::Role::Grid), "grid_size") * count;
  for (int packet = 0; packet < layout.grid.packets; ++packet) {
    for (int piece = 0; piece < count; ++piece) {
      std::vector<Expr> values;
      for (int element = piece * width; element < (piece + 1) * width; ++element)
        for (const Expr part : points.at(strands.members[element % count], packet * width + element / count).parts)
          values.push_back(to_memory(part, dtype, Processor::Gpu));
      builder.store(array, place_of(thread * count + piece), values);
    }
    for (int turn = 0; turn < count; ++turn) {
      const Expr piece = threads * turn + thread;
      const Expr offset = (start + threads * (packet * width)) * count + piece * width;
      const std::vector<Expr> values = builder.load_lanes(array, place_of(piece), numbers, {}, {});
      builder.when(offset < end, [&] { builder.store(parameters.buffer(buffer), offset * part_count(dtype), values); });
    }
  }
}

}  // namespace

int64_t shared_bytes_for_strands(const TileProgram& program, std::span<const Buffer> buffers,
                                 const KernelLayout& layout) {
  int bytes = 0;
  for (const TileStore& store : program.stores) {
    if (const std::optional<Strands> strands = dense_strands(program, buffers, store)) {
      const Pieces pieces(buffers[store.buffer].dtype, *strands, layout);
      bytes = std::max(bytes, pieces.slots * pieces.bytes);
    }
  }
  return bytes;
}

void store_with_strands(const Registers::Setting& setting, const KernelLayout& layout, const Lanes& lanes,
                        Registers& points, Expr start) {
  std::vector<int> values;
  std::vector<TileStore> direct;
  std::vector<std::pair<int, Strands>> interleaved;
  for (const TileStore& store : setting.program.stores) {
    values.push_back(store.value);
    const std::optional<Strands> strands = dense_strands(setting.program, setting.parameters.buffers(), store);
    if (!strands) direct.push_back(store);
    if (strands && strands->own == 0) interleaved.emplace_back(store.buffer, *strands);
  }
  points.evaluate(values);
  points.store(direct, start.builder().truth(true));
  for (const auto& [buffer, strands] : interleaved)
    store_in_order(setting, layout, lanes.thread(), points, start, buffer, strands);
}

}  // namespace ingot::codegen::cuda
