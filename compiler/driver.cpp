#include "compiler/driver.h"

#include "codegen/module.h"

namespace ingot {

std::vector<Program> schedule(const Module& module, const CompileOptions& options) {
  std::vector<Program> programs;
  programs.reserve(module.entries.size());
  for (const Function& entry : module.entries) programs.push_back(run_passes(entry, options.passes()));
  return programs;
}

std::shared_ptr<const ingot_module> load(const Module& module, std::span<const Program> programs,
                                         const CompileOptions& options) {
  codegen::GeneratedModule generated(module.name, programs, options.codegen);
  generated.embed_kernels();
  return generated.load();
}

std::vector<std::pair<std::string, std::string>> build_artifact(const Module& module, std::span<const Program> programs,
                                                                const CompileOptions& options) {
  codegen::GeneratedModule generated(module.name, programs, options.codegen);
  std::vector<std::pair<std::string, std::string>> files{{module.name + "_host.c", generated.host_source()}};
  if (options.codegen.target == Target::Cuda) files.emplace_back(module.name + ".cu", generated.cuda_source());
  // Nothing is written unless it builds for every architecture.
  generated.embed_kernels();
  return files;
}

std::vector<std::pair<std::string, std::string>> toolchain_versions() { return codegen::backend_versions(); }

}  // namespace ingot
