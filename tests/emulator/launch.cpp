#include "tests/emulator/launch.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <map>

#include "tests/emulator/block.h"
#include "tests/emulator/driver.h"
#include "tests/emulator/fault.h"
#include "tests/emulator/memory.h"

namespace ingot::emulator {
namespace {

constexpr unsigned max_parameter_bytes = 32764;

void check_limits(const Kernel& kernel, unsigned blocks, unsigned threads) {
  const unsigned max_threads = std::min(kernel.max_threads, max_block_threads);
  if (blocks < 1 || blocks > INT_MAX) fault("launch limit: a grid cannot have %u blocks", blocks);
  if (threads < 1 || threads > max_threads) fault("launch limit: %u threads, where 1 to %u fit", threads, max_threads);
  if (const int bytes = static_shared_bytes(kernel); bytes > default_shared_bytes)
    fault("launch limit: %d bytes of static shared memory, where %d fit", bytes, default_shared_bytes);
  unsigned bytes = 0;
  for (const Parameter& parameter : std::span(kernel.parameters, kernel.parameter_count))
    bytes += -bytes % parameter.bytes + parameter.bytes;
  if (bytes > max_parameter_bytes) fault("launch limit: %u bytes of parameters", bytes);
}

void open_arguments(Window& window, const Kernel& kernel, void* const* arguments) {
  for (unsigned i = 0; i < kernel.parameter_count; ++i) {
    uintptr_t address = 0;
    if (kernel.parameters[i].bytes == sizeof address) std::memcpy(&address, arguments[i], sizeof address);
    if (Allocation* allocation = find_allocation(address))
      window.open(*allocation, kernel.parameters[i].is_writable ? Access::Write : Access::Read);
  }
}

// It has the guards of device memory.
Allocation& dynamic_shared_memory(unsigned bytes) {
  static auto& by_size = *new std::map<unsigned, uintptr_t>;
  uintptr_t& address = by_size[bytes];
  if (!address) address = allocate(bytes);
  return *find_allocation(address);
}

void run_grid(const Kernel& kernel, unsigned shared_bytes, void* const* arguments, Order order) {
  Machine& machine = *kernel.machine;
  for (unsigned i = 0; i < machine.blocks.x; ++i) {
    machine.block.x = nth(i, machine.blocks.x, order);
    std::fill_n(static_cast<unsigned char*>(machine.dynamic_shared), shared_bytes, poison);
    run_block(kernel, arguments, order);
  }
}

// The other version of a writable buffer.
struct Snapshot {
  char* live;
  std::vector<char> kept;
};

}  // namespace

void launch(const char* name, const Kernel& kernel, unsigned blocks, unsigned threads, unsigned shared_bytes,
            void* const* arguments) {
  const Activity activity("kernel", name);
  check_limits(kernel, blocks, threads);
  kernel.machine->blocks.x = blocks;
  kernel.machine->threads.x = threads;
  kernel.machine->set_conditional = set_conditional;
  kernel.machine->has_added_floats = false;

  Window window;
  open_arguments(window, kernel, arguments);
  std::vector<Snapshot> snapshots;
  for (const Allocation* buffer : window.allocations())
    if (buffer->access() == Access::Write)
      snapshots.push_back({buffer->data(), {buffer->data(), buffer->data() + buffer->size()}});

  Allocation* shared = shared_bytes ? &dynamic_shared_memory(shared_bytes) : nullptr;
  kernel.machine->dynamic_shared = shared ? shared->data() : nullptr;
  if (shared) shared->allow(Access::Write);
  run_grid(kernel, shared_bytes, arguments, Order::Descending);
  for (auto& [live, kept] : snapshots) std::swap_ranges(kept.begin(), kept.end(), live);
  run_grid(kernel, shared_bytes, arguments, Order::Ascending);
  if (shared) shared->allow(Access::None);

  for (const auto& [live, kept] : snapshots)
    if (!kernel.machine->has_added_floats && std::memcmp(live, kept.data(), kept.size()) != 0)
      fault("race: byte %td of a buffer of %zu bytes depends on the order of threads or blocks; is a barrier missing?",
            std::mismatch(kept.begin(), kept.end(), live).second - live, kept.size());
}

}  // namespace ingot::emulator
