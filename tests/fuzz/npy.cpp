// Any bytes are either refused, or give an array that can be written and read again.
#include "compiler/files/npy.h"

#include <algorithm>
#include <cstdint>

#include "ir/diagnostic.h"

namespace {

ingot::Array decoded(std::span<const std::byte> rest) {
  const auto read = [&](std::span<std::byte> buffer) {
    const size_t count = std::min(buffer.size(), rest.size());
    std::copy_n(rest.begin(), count, buffer.begin());
    rest = rest.subspan(count);
    return count;
  };
  return ingot::decode_npy(read, "the input");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ingot::Array array;
  try {
    array = decoded(std::as_bytes(std::span(data, size)));
  } catch (const ingot::Error&) {
    return 0;
  }
  const std::string written = ingot::encode_npy(array);
  const ingot::Array again = decoded(std::as_bytes(std::span(written)));
  if (again.dtype != array.dtype || again.shape != array.shape || again.bytes != array.bytes)
    ingot::bug("an array changed by being written and read");
  return 0;
}
