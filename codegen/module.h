// Scheduled entries as code.
#pragma once

#include <ingot/module.h>

#include "codegen/options.h"

namespace ingot::codegen {

struct ModuleSource {
  std::string name;
  std::string docstring;
  std::span<const Program> programs;
};

struct Artifact {
  std::vector<std::pair<std::string, std::string>> files;  // names and contents
  std::vector<std::string> warnings;                       // rendered
};

// Compiles into this process, for this processor. The code lives as long as the pointer.
std::shared_ptr<const ingot_module> load(const ModuleSource& source, const CodegenOptions& options);

// The header, the sources and the libraries. They depend on no path, time or machine, but for a processor "native".
Artifact build_artifact(const ModuleSource& source, const CodegenOptions& options);

// {"LLVM", "21.1.8"}, {"NVRTC", "not found"}
std::vector<std::pair<std::string, std::string>> backend_versions();

}  // namespace ingot::codegen
