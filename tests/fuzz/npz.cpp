// Each member of any archive is either refused, or gives as many bytes as its shape needs.
#include "compiler/files/npz.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <utility>

#include "ir/diagnostic.h"

namespace {

// The path of a file in memory.
std::string file_holding(const uint8_t* data, size_t size) {
  static const int file = memfd_create("fuzzed.npz", 0);
  if (ftruncate(file, 0) != 0 || std::cmp_not_equal(pwrite(file, data, size, 0), size))
    ingot::bug("the input could not be put in a file");
  return ingot::text("/proc/self/fd/{}", file);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ingot;
  try {
    NpzReader archive(file_holding(data, size));
    for (const std::string& name : archive.names())
      if (const Array array = archive.read(name); std::ssize(array.bytes) != array.count() * byte_size(array.dtype))
        bug("'{}' has not as many bytes as its shape needs", name);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
