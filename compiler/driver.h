// The compiler from end to end.
#pragma once

#include "codegen/module.h"
#include "compiler/frontend/elaborate.h"
#include "passes/pipeline.h"

namespace ingot {

struct CompileOptions {
  FrontendOptions frontend;
  CodegenOptions codegen;
  bool optimize = true;
  bool checks_nan = false;

  PassOptions passes() const { return {codegen.target, optimize, checks_nan}; }
};

// Throws for what only a pass can find fault with.
void check(const Module& module);
// Runs the passes on every entry.
std::vector<Program> schedule(const Module& module, const CompileOptions& options);

// codegen/module.h says what these two give.
std::shared_ptr<const ingot_module> load(const Module& module, std::span<const Program> programs,
                                         const CompileOptions& options);
codegen::Artifact build_artifact(const Module& module, const CompileOptions& options);

}  // namespace ingot
