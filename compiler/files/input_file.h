// Reading a file in order, with errors that name it.
#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <string>

namespace ingot {

class InputFile {
 public:
  explicit InputFile(std::string path);

  // Fills the buffer unless the file ends first. Returns the number of bytes read.
  size_t read(std::span<std::byte> buffer);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  [[noreturn]] void fail() const;

  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace ingot
