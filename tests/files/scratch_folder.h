// A folder that lasts as long as one test.
#pragma once

#include <stdlib.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>

namespace ingot::files_test {

class ScratchFolder {
 public:
  ScratchFolder() {
    if (!mkdtemp(root_.data())) throw std::runtime_error("can't create " + root_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(root_); }

  std::string path(const std::string& name) const { return root_ + "/" + name; }
  auto file_count() const { return std::distance(std::filesystem::directory_iterator(root_), {}); }

  // Returns the file's path.
  std::string put(const std::string& name, const std::string& contents) const {
    std::ofstream(path(name), std::ios::binary) << contents;
    return path(name);
  }

  std::string get(const std::string& name) const {
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  std::string root_ = std::filesystem::temp_directory_path() / "ingot-test-XXXXXX";
};

}  // namespace ingot::files_test
