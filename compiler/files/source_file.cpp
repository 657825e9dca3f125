#include "compiler/files/source_file.h"

#include <array>

#include "compiler/files/input_file.h"

namespace ingot {
namespace {

constexpr size_t max_megabytes = 16;

std::string normalise(std::string_view raw) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (raw.starts_with(byte_order_mark)) raw.remove_prefix(byte_order_mark.size());
  std::string plain;
  for (; !raw.empty(); raw.remove_prefix(raw.starts_with("\r\n") ? 2 : 1)) plain += raw[0] == '\r' ? '\n' : raw[0];
  return plain;
}

}  // namespace

std::shared_ptr<const Source> read_source(const std::string& path) {
  InputFile file(path);
  std::string raw;
  std::array<char, 1 << 14> chunk;
  while (const size_t count = file.read(std::as_writable_bytes(std::span(chunk)))) {
    raw.append(chunk.data(), count);
    if (raw.size() > max_megabytes << 20)
      throw Error("'{}' is too large for a graph file: the limit is {} MB", path, max_megabytes)
          .hint("keep large constants in .npy files and read them with np.load");
  }
  return std::make_shared<const Source>(path, normalise(raw));
}

}  // namespace ingot
