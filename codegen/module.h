// Scheduled entries as code.
#pragma once

#include <ingot/module.h>

#include "codegen/options.h"
#include "codegen/scalar/ir.h"

namespace ingot::codegen {

class GeneratedModule {
 public:
  GeneratedModule(const std::string& name, std::span<const Program> programs, CodegenOptions options);

  // With the runtime, these two are the whole program.
  const std::string& cuda_source() const { return cuda_source_; }
  std::string host_source() const;

  // Compiles the kernels. The host program then holds them, in place of looking for what nvcc made of the CUDA source.
  void embed_kernels();
  // The code lives as long as the pointer.
  std::shared_ptr<const ingot_module> load() const;

 private:
  std::string name_;
  std::string prefix_;
  CodegenOptions options_;
  scalar::Module host_;
  std::string cuda_source_;
  bool has_kernels_;
};

// {"LLVM", "21.1.8"}, {"NVRTC", "not found"}
std::vector<std::pair<std::string, std::string>> backend_versions();

}  // namespace ingot::codegen
