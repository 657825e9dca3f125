#include "ir/traffic.h"

#include <map>

namespace ingot {
namespace {

// A kernel may touch only a part of a buffer, but no more of it than its accesses come to.
Size bytes_moved(const TileProgram& program, std::span<const Buffer> buffers) {
  std::map<int, int64_t> loads;
  std::map<int, int64_t> stores;
  for (const TileOp& op : program.ops)
    if (op.kind == TileOp::Kind::Load) ++loads[op.buffer];
  for (const TileStore& store : program.stores) {
    if (buffers[store.buffer].storage != Buffer::Storage::Assertion) ++stores[store.buffer];
    if (store.accumulates()) ++loads[store.buffer];
  }
  const Size points = program.extent(TileAxis::Role::Grid) * max(program.extent(TileAxis::Role::Row), 1);
  Size bytes;
  for (const std::map<int, int64_t>* accesses : {&loads, &stores}) {
    for (const auto& [number, count] : *accesses) {
      const Buffer& buffer = buffers[number];
      const bool is_whole = program.has_tiles() || program.trip.varies();
      bytes = bytes + (is_whole ? buffer.bytes() : min(buffer.bytes(), points * count * byte_size(buffer.dtype)));
    }
  }
  return bytes;
}

}  // namespace

Size bytes_moved(const Step& step, std::span<const Buffer> buffers) {
  if (const auto* kernel = std::get_if<KernelStep>(&step.work)) {
    const Size usual = bytes_moved(kernel->program, buffers);
    return kernel->shortcut ? usual + kernel->takes_shortcut * (bytes_moved(*kernel->shortcut, buffers) - usual)
                            : usual;
  }
  Size bytes;
  for (const int number : step.reads()) bytes = bytes + buffers[number].bytes();
  if (std::holds_alternative<TransferStep>(step.work)) return bytes;
  for (const int number : step.writes()) bytes = bytes + buffers[number].bytes();
  return bytes;
}

}  // namespace ingot
