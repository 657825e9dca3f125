// NumPy's archives: zip files of .npy members. Names are given without ".npy".
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ir/literal.h"

struct zip;

namespace ingot {

class NpzReader {
 public:
  explicit NpzReader(std::string path);

  // In the archive's order. Members that are not .npy files are left out.
  std::vector<std::string> names() const;
  Array read(const std::string& name);

 private:
  std::string path_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

// Uncompressed and undated, so that the same arrays give the same bytes.
void write_npz(const std::string& path, const std::vector<std::pair<std::string, Array>>& arrays);

}  // namespace ingot
