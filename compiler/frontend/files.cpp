#include "compiler/frontend/files.h"

#include <algorithm>

#include "compiler/files/npy.h"
#include "compiler/files/source_file.h"
#include "compiler/library/embedded.h"
#include "compiler/syntax/parser.h"

namespace ingot::frontend {
namespace {

const syntax::File* library_module(std::string name) {
  thread_local std::map<std::string, syntax::File> parsed;
  std::ranges::replace(name, '.', '/');
  if (const auto known = parsed.find(name); known != parsed.end()) return &known->second;
  for (const auto& [path, contents] : library_files()) {
    if (path != name + ".ingot" && path != name + "/__init__.ingot") continue;
    auto source = std::make_shared<const Source>(Source{text("<library>/{}", path), std::string(contents), true});
    return &parsed.emplace(name, syntax::parse(std::move(source))).first->second;
  }
  return nullptr;
}

}  // namespace

Files::Files(std::shared_ptr<const Source> main)
    : main_(syntax::parse(std::move(main))), folder_(std::filesystem::path(main_.source->path).parent_path()) {}

const syntax::File* Files::module(const std::string& dotted_name) {
  if (const auto known = modules_.find(dotted_name); known != modules_.end()) return &known->second;
  if (const syntax::File* embedded = library_module(dotted_name)) return embedded;
  const std::filesystem::path path = folder_ / (dotted_name + ".ingot");
  std::error_code ignored;
  if (dotted_name.find('.') != std::string::npos || !std::filesystem::exists(path, ignored)) return nullptr;
  std::shared_ptr<const Source> source = read_source(dependencies_.emplace_back(path.string()));
  return &modules_.emplace(dotted_name, syntax::parse(std::move(source))).first->second;
}

std::shared_ptr<const Array> Files::array(const std::string& relative_path) {
  std::shared_ptr<const Array>& array = arrays_[relative_path];
  if (!array)
    array = std::make_shared<const Array>(read_npy(dependencies_.emplace_back((folder_ / relative_path).string())));
  return array;
}

}  // namespace ingot::frontend
