// The compiler from end to end.
#pragma once

#include <ingot/module.h>

#include "codegen/options.h"
#include "compiler/frontend/elaborate.h"
#include "passes/pipeline.h"

namespace ingot {

struct CompileOptions {
  FrontendOptions frontend;
  CodegenOptions codegen;
  bool optimize = true;

  PassOptions passes() const { return {codegen.target, optimize}; }
};

// Runs the passes on every entry.
std::vector<Program> schedule(const Module& module, const CompileOptions& options);

// Compiles into this process, for this processor. The code lives as long as the pointer.
std::shared_ptr<const ingot_module> load(const Module& module, std::span<const Program> programs,
                                         const CompileOptions& options);

// The names and contents of the files that `ingot compile` writes.
std::vector<std::pair<std::string, std::string>> build_artifact(const Module& module, std::span<const Program> programs,
                                                                const CompileOptions& options);

// The compiler's own dependencies, for `ingot info`: {"LLVM", "21.1.8"}, {"NVRTC", "not found"}.
std::vector<std::pair<std::string, std::string>> toolchain_versions();

}  // namespace ingot
