#include "compiler/driver.h"

namespace ingot {

void check(const Module& module) {
  for (const Function& entry : module.entries) run_passes(entry, {}, {}, last_checking_pass);
}

std::vector<Program> schedule(const Module& module, const CompileOptions& options) {
  std::vector<Program> programs;
  programs.reserve(module.entries.size());
  for (const Function& entry : module.entries) programs.push_back(run_passes(entry, options.passes()));
  return programs;
}

std::shared_ptr<const ingot_module> load(const Module& module, std::span<const Program> programs,
                                         const CompileOptions& options) {
  return codegen::load({module.name, module.docstring, programs}, options.codegen);
}

codegen::Artifact build_artifact(const Module& module, const CompileOptions& options) {
  return codegen::build_artifact({module.name, module.docstring, schedule(module, options)}, options.codegen);
}

}  // namespace ingot
