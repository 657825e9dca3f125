// Device memory: poisoned, guarded, and out of reach except while the device uses it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "tests/emulator/ledger.h"

struct CUstream_st;

namespace ingot::emulator {

// All ones is a NaN in every floating-point type.
constexpr unsigned char poison = 0xff;
constexpr size_t device_memory_bytes = size_t{16} << 30;

enum class Access { None, Read, Write };

// A piece of work, by its place in its stream.
struct Moment {
  CUstream_st* stream = nullptr;
  uint64_t count = 0;
};

// A buffer between two guards, with its end as near the second as 16-byte alignment allows.
class Allocation {
 public:
  explicit Allocation(size_t size);  // throws std::bad_alloc
  Allocation(const Allocation&) = delete;
  ~Allocation();

  char* data() const { return data_; }
  size_t size() const { return size_; }
  Access access() const { return access_; }
  bool contains(ptrdiff_t offset, size_t bytes) const;
  bool is_near(uintptr_t address) const;  // guards included

  void allow(Access access);

  Moment last_read, last_write;

 private:
  void check_margins() const;

  size_t size_;
  std::span<char> pages_;  // between the guards
  char* data_;
  Access access_ = Access::None;
  bool is_poisoned_ = false;
  Counted counted_;
};

// Held by every entry point.
std::mutex& device_mutex();

uintptr_t allocate(size_t size);
bool release(uintptr_t address);
// The allocation whose buffer or guards hold the address, or null.
Allocation* find_allocation(uintptr_t address);
// The allocation whose buffer holds the whole range, or null.
Allocation* find_buffer(uintptr_t address, size_t bytes);

// Opens allocations until it ends.
class Window {
 public:
  Window() = default;
  Window(const Window&) = delete;
  ~Window();

  void open(Allocation& allocation, Access access);
  // False unless the whole range lies in one buffer.
  [[nodiscard]] bool open(uintptr_t address, size_t bytes, Access access);
  // A library's operand, which must lie in one buffer.
  void open(const char* name, const void* operand, size_t bytes, Access access);

  std::span<Allocation* const> allocations() const { return allocations_; }

 private:
  std::vector<Allocation*> allocations_;
};

}  // namespace ingot::emulator
