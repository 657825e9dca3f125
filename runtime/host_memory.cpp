#include "runtime/host_memory.h"

#include <ingot/module.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace ingot::runtime {

void* allocate_on_host(size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, INGOT_WORKSPACE_ALIGNMENT, bytes) != 0) return nullptr;
  // The first write to each small page takes longer than a kernel does to fill it. The system may refuse.
  constexpr size_t two_huge_pages = 4 << 20;
  if (bytes >= two_huge_pages) {
    const size_t to_next_page = -reinterpret_cast<uintptr_t>(memory) % static_cast<size_t>(getpagesize());
    madvise(static_cast<char*>(memory) + to_next_page, bytes - to_next_page, MADV_HUGEPAGE);
  }
  return memory;
}

}  // namespace ingot::runtime
