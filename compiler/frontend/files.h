// The files that a compilation reads, each once.
#pragma once

#include <filesystem>
#include <map>

#include "compiler/syntax/tree.h"

namespace ingot::frontend {

class Files {
 public:
  explicit Files(std::shared_ptr<const Source> main);

  const syntax::File& main() const { return main_; }
  // A module of the library, or else a graph file beside the main one; null if there is neither.
  const syntax::File* module(const std::string& dotted_name);
  std::shared_ptr<const Array> array(const std::string& relative_path);
  const std::vector<std::string>& dependencies() const { return dependencies_; }

 private:
  syntax::File main_;
  std::filesystem::path folder_;
  std::map<std::string, syntax::File> modules_;
  std::map<std::string, std::shared_ptr<const Array>> arrays_;
  std::vector<std::string> dependencies_;
};

}  // namespace ingot::frontend
