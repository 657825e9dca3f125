// The host program: an entry's `plan` and `run`, and the descriptors of ingot/module.h.
#pragma once

#include "codegen/cuda/nvrtc.h"
#include "codegen/host/lowered.h"

namespace ingot::codegen::host {

// What a module's entries share while they are written.
struct ModuleWriter {
  Modules modules;
  std::string prefix;  // of every symbol
  const CodegenOptions& options;
  bool hides_folders;  // of graph files, in messages
  // Symbols that are used before they are defined.
  std::string descriptor, kernel_finder;
  std::map<const Array*, std::pair<int64_t, scalar::Global::Address>> constants;
  std::map<const Workspace*, scalar::Global::Address> lifetimes;
};

const scalar::Function& write_plan(ModuleWriter& writer, const LoweredEntry& entry);
const scalar::Function& write_run(ModuleWriter& writer, const LoweredEntry& entry);

// The word for an element type.
int64_t dtype_code(DType dtype);
scalar::Global::Address describe_check(ModuleWriter& writer, const Function& function, int64_t status,
                                       const std::string& pattern, const Location& at);
// A list of such checks.
scalar::Global::Address describe_assertions(ModuleWriter& writer, const LoweredEntry& entry);
scalar::Global::Address describe_entry(ModuleWriter& writer, const LoweredEntry& entry);
// The descriptor finds its kernels through the writer's `kernel_finder`, until `ImageRecords` make it hold them.
void describe_module(ModuleWriter& writer, const std::string& name, const std::string& docstring,
                     const std::vector<scalar::Global::Address>& entries);

// Late globals for images that are still to be compiled.
class ImageRecords {
 public:
  ImageRecords(ModuleWriter& writer, const std::vector<cuda::Image>& images);
  void complete(std::vector<std::string> bytes);

 private:
  scalar::Global& descriptor_;
  std::vector<scalar::Global*> bytes_, records_;
};

}  // namespace ingot::codegen::host
