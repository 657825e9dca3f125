#include "compiler/files/input_file.h"

#include <cerrno>
#include <cstring>

#include "ir/diagnostic.h"

namespace ingot {

InputFile::InputFile(std::string path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rb")) {
  if (!file_) fail();
}

size_t InputFile::read(std::span<std::byte> buffer) {
  const size_t count = std::fread(buffer.data(), 1, buffer.size(), file_.get());
  if (std::ferror(file_.get())) fail();
  return count;
}

void InputFile::fail() const {
  throw Error("can't read '{}': {}", path_, errno == EISDIR ? "it is a folder, not a file" : std::strerror(errno));
}

}  // namespace ingot
