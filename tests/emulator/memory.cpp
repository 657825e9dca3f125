#include "tests/emulator/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

#include "tests/emulator/fault.h"
#include "tests/emulator/stream.h"

namespace ingot::emulator {
namespace {

constexpr size_t guard_bytes = 1 << 20, alignment = 16;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// By address. It is never destroyed, since a context may outlive static objects.
auto& allocations = *new std::map<uintptr_t, std::unique_ptr<Allocation>>;

}  // namespace

Allocation::Allocation(size_t size) : size_(size) {
  if (size > device_memory_bytes) throw std::bad_alloc();
  const size_t page_bytes = round_up(size, sysconf(_SC_PAGESIZE));
  void* mapping = mmap(nullptr, page_bytes + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  pages_ = {static_cast<char*>(mapping) + guard_bytes, page_bytes};
  data_ = pages_.data() + page_bytes - round_up(size, alignment);
  madvise(pages_.data(), page_bytes, MADV_HUGEPAGE);  // far fewer page faults, where the system obliges
}

// The addresses are never used again, so that a stale one always faults.
Allocation::~Allocation() {
  if (mmap(pages_.data(), pages_.size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
    fault("could not free %zu bytes", size_);
}

bool Allocation::contains(ptrdiff_t offset, size_t bytes) const {
  return offset >= 0 && bytes <= size_ && static_cast<size_t>(offset) <= size_ - bytes;
}

bool Allocation::is_near(uintptr_t address) const {
  return address - reinterpret_cast<uintptr_t>(pages_.data() - guard_bytes) < pages_.size() + 2 * guard_bytes;
}

void Allocation::allow(Access access) {
  const auto protect = [&](Access to) {
    const int protection = to == Access::None ? PROT_NONE : to == Access::Read ? PROT_READ : PROT_READ | PROT_WRITE;
    if (mprotect(pages_.data(), pages_.size(), protection) != 0) fault("no memory left for %zu bytes", size_);
    access_ = to;
  };
  if (access_ == Access::Write) check_margins();
  // Not before the first use: cuBLAS's large workspace never has one.
  if (!is_poisoned_) {
    protect(Access::Write);
    std::memset(pages_.data(), poison, pages_.size());
    is_poisoned_ = true;
  }
  protect(access);
}

// Guards come in whole pages. Between them and the buffer, a read yields poison and a write shows here.
void Allocation::check_margins() const {
  const auto check = [&](const char* begin, const char* end) {
    const char* spoilt = std::find_if(begin, end, [](unsigned char byte) { return byte != poison; });
    if (spoilt != end) fault("out-of-bounds access, at byte %td of a buffer of %zu bytes", spoilt - data_, size_);
  };
  check(pages_.data(), data_);
  check(data_ + size_, pages_.data() + pages_.size());
}

std::mutex& device_mutex() {
  static std::mutex mutex;
  return mutex;
}

uintptr_t allocate(size_t size) {
  catch_bad_accesses();
  auto allocation = std::make_unique<Allocation>(size);
  const auto address = reinterpret_cast<uintptr_t>(allocation->data());
  allocations.emplace(address, std::move(allocation));
  return address;
}

bool release(uintptr_t address) { return allocations.erase(address) == 1; }

Allocation* find_allocation(uintptr_t address) {
  const auto next = allocations.upper_bound(address);
  if (next != allocations.end() && next->second->is_near(address)) return next->second.get();
  if (next != allocations.begin() && std::prev(next)->second->is_near(address)) return std::prev(next)->second.get();
  return nullptr;
}

Allocation* find_buffer(uintptr_t address, size_t bytes) {
  Allocation* allocation = find_allocation(address);
  return allocation && allocation->contains(reinterpret_cast<char*>(address) - allocation->data(), bytes) ? allocation
                                                                                                          : nullptr;
}

Window::~Window() {
  for (Allocation* allocation : allocations_) allocation->allow(Access::None);
}

void Window::open(Allocation& allocation, Access access) {
  check_order(allocation, access);
  if (allocation.access() == Access::None) allocations_.push_back(&allocation);
  if (allocation.access() < access) allocation.allow(access);
}

bool Window::open(uintptr_t address, size_t bytes, Access access) {
  Allocation* allocation = find_buffer(address, bytes);
  if (allocation) open(*allocation, access);
  return allocation;
}

void Window::open(const char* name, const void* operand, size_t bytes, Access access) {
  if (!open(reinterpret_cast<uintptr_t>(operand), bytes, access))
    fault("out-of-bounds access to %s, whose %zu bytes must be in device memory", name, bytes);
}

}  // namespace ingot::emulator
